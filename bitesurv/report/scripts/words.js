// Helps to build elements, and writes words, numbers and dates in the report's language. Text only
// ever enters the page as text nodes, never as HTML.

const byId = (id) => document.getElementById(id);

/** Sets a node's attributes, appends the children that are not empty, and returns the node. */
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

const legend = (items) =>
  html("ul", { class: "legend" }, items.map(([kind, text]) => html("li", {}, swatch(kind), text)));

// Babel finds the messages in calls of `_` and `ngettext`, so each must be a plain string there.
const withValues = (text, values) => text.replace(/%\((\w+)\)s|%%/g, (sign, name) => (name ? values[name] : "%"));
const _ = (message, values) => withValues(data.messages[message] ?? message, values);
const plurals = new Intl.PluralRules(data.locale);

/** Returns the translated singular or plural that fits `count`, with its placeholders filled in. */
function ngettext(one, many, count, values) {
  const forms = data.messages[one] ?? [one, many];
  return withValues(forms[plurals.select(count) === "one" ? 0 : 1], { ...values, count: number(count) });
}

const numberFormats = [0, 1, 2, 3].map((digits) => new Intl.NumberFormat(data.locale, {
  minimumFractionDigits: digits, maximumFractionDigits: digits, useGrouping: "always",
}));
const number = (value, digits = 0) => numberFormats[digits].format(value);
const plainNumber = new Intl.NumberFormat(data.locale).format;
const compactNumber = new Intl.NumberFormat(data.locale, { notation: "compact" }).format;

const dayFormat = (parts) => {
  const { format } = new Intl.DateTimeFormat(data.locale, { ...parts, timeZone: "UTC" });
  return (day) => format(new Date(day));
};
const shortDay = dayFormat({ day: "numeric", month: "short" });
const monthOf = dayFormat({ month: "short" });

const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const interval = (risk) => _("%(first)s to %(last)s", { first: number(risk.low, 2), last: number(risk.high, 2) });
/** Returns a number of periods in words, such as "4 weeks". */
const span = (periods) =>
  data.unit === "week"
    ? ngettext("%(count)s week", "%(count)s weeks", periods)
    : ngettext("%(count)s month", "%(count)s months", periods);

const LEVEL_NAMES = {
  low: _("Low"),
  moderate: _("Moderate"),
  high: _("High"),
  too_few_reports: _("Too few reports"),
  no_data: _("No data"),
};
const LEVEL_WORDS = { low: _("low"), moderate: _("moderate"), high: _("high") };

/** Returns a period's name with its first and last day, and says if it is provisional. */
function periodName(position) {
  const period = data.periods[position];
  const days = _("%(first)s to %(last)s", { first: shortDay(period.start), last: shortDay(period.end) });
  return `${period.name}, ${days}${period.provisional ? ` (${_("Provisional").toLowerCase()})` : ""}`;
}
