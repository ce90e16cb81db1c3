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

/** Replaces the contents of the element with this id. */
function fill(id, children) {
  byId(id).replaceChildren();
  filled(byId(id), {}, children);
}

/** Shows the element with this text, or hides it if there is none. */
function showIf(id, text) {
  byId(id).textContent = text || "";
  byId(id).hidden = !text;
}

const swatch = (kind) => html("span", { class: `swatch ${kind}` });
const note = (...text) => html("p", { class: "note" }, ...text);
const tableRow = (head, ...cells) =>
  html("tr", {}, html("th", { scope: "row" }, head), cells.map((cell) => html("td", {}, cell)));

/** Returns a legend, which starts with its unit or meaning. */
const legend = (meaning, items) =>
  html("ul", { class: "legend" },
    html("li", { class: "meaning" }, meaning), items.map(([kind, text]) => html("li", {}, swatch(kind), text)));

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
const fullDay = dayFormat({ day: "numeric", month: "short", year: "numeric" });
const monthAndYear = dayFormat({ month: "long", year: "numeric" });
const monthOf = dayFormat({ month: "short" });

const listed = (items, type = "conjunction") => new Intl.ListFormat(data.locale, { type }).format(items);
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
  no_score: _("No score"),
  no_data: _("No data"),
};
const LEVEL_WORDS = { low: _("low"), moderate: _("moderate"), high: _("high") };

const CAUTION_TAGS = { all_reports_rose: _("all reports are up"), all_reports_fell: _("all reports are down") };

/** Returns the first day of a position's period. It may lie beyond the slider. */
function firstDay(position) {
  const day = new Date(data.periods[0].start);
  if (data.unit === "month") day.setUTCMonth(day.getUTCMonth() + position);
  else day.setUTCDate(day.getUTCDate() + 7 * position);
  return day;
}

const lastDay = (position) => new Date(firstDay(position + 1) - 86_400_000);
/** Returns the month, or the week's first day, in words. */
const periodStart = (position) => (data.unit === "month" ? monthAndYear : fullDay)(firstDay(position));

const periodWords = (position) =>
  data.unit === "month" ? periodStart(position) : _("week of %(day)s", { day: periodStart(position) });

/** Names a period, and says if it is provisional. */
function periodName(position) {
  const tag = data.periods[position].provisional ? ` (${_("Provisional").toLowerCase()})` : "";
  return capitalised(periodWords(position)) + tag;
}

/** Returns the warning that goes beside a small region's counts, or nothing for a large region. */
const batchNote = (region) =>
  !data.trueCounts[region] && html("p", { class: "note batches" },
    _("For privacy, this small region's reports wait until %(people)s people have sent some, and then count together. So these are not each period's true counts.", {
      people: number(data.minReporters),
    }));

/** Returns the warning that goes beside counts of all regions, if any of those is small. */
const totalsNote = () =>
  data.trueCounts.includes(0) && html("p", { class: "note batches" },
    _("For privacy, a small region's reports wait until %(people)s people have sent some. So some count late, or not at all.", {
      people: number(data.minReporters),
    }));
