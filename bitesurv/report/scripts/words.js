// Elements and wording. Text only ever enters the page as text nodes, never as HTML.

const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const swatch = (kind) => html("span", { class: `swatch ${kind}` });
const note = (...text) => html("p", { class: "note" }, ...text);
const tableRow = (head, ...cells) =>
  html("tr", {}, html("th", { scope: "row" }, head), cells.map((cell) => html("td", {}, cell)));

const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const levelName = (level) => capitalised(level.replaceAll("_", " "));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const interval = (risk) => `${risk.low.toFixed(2)} to ${risk.high.toFixed(2)}`;
const formatDay = (day, parts) =>
  new Date(day).toLocaleDateString("en-GB", { ...parts, timeZone: "UTC" });

function periodName(position) {
  const period = data.periods[position];
  const start = formatDay(period.start, { day: "numeric", month: "short" });
  const end = formatDay(period.end, { day: "numeric", month: "short" });
  return `${period.name}, ${start} to ${end}${period.provisional ? " (provisional)" : ""}`;
}
