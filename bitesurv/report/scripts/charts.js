// Draws time series as SVG. Each chart marks provisional periods, gaps in its feed and changes of
// model.

const MARGIN = { left: 36, right: 4, top: 8, bottom: 28 };
const REPORTS_A_PERIOD = data.unit === "week" ? _("Reports a week") : _("Reports a month");

/**
 * Returns a chart over time and its legend. `draw` is given helpers that place bars and lines, and
 * returns the marks. A click on the chart chooses that period.
 */
function timeChart(frame, draw) {
  const { width, height, ticks, label, unit, keys, feed, position, choose, positions = ALL_POSITIONS } = frame;
  const step = (width - MARGIN.left - MARGIN.right) / Math.max(positions.length, 8);
  const base = height - MARGIN.bottom;
  const x = (index) => MARGIN.left + (index - positions[0] + 0.5) * step;
  const y = (value) => base - (value / ticks.at(-1)[0]) * (base - MARGIN.top);
  const upright = (kind, at) => svg("line", { class: kind, x1: at, x2: at, y1: MARGIN.top, y2: base });
  const column = (kind, index, from, to) =>
    svg("rect", { class: kind, x: x(index) - step / 2, width: step, y: from, height: to - from });
  const bar = (kind, index, count) => {
    const thickness = step > 5 ? step * 0.8 : step;
    return svg("rect", { class: kind, x: x(index) - thickness / 2, width: thickness, y: y(count), height: base - y(count) });
  };
  const points = (run, value) => [
    `${x(run[0]) - step / 2},${y(value(run[0]))}`,
    ...run.map((index) => `${x(index)},${y(value(index))}`),
    `${x(run.at(-1)) + step / 2},${y(value(run.at(-1)))}`,
  ];
  const band = (run, low, high) => svg("polygon", { class: "band", points: [...points(run, low), ...points(run, high).reverse()].join(" ") });
  const line = (kind, value) =>
    runsOf(positions, value).map((run) => svg("polyline", { class: `line ${kind}`, points: points(run, value).join(" ") }));

  const past = positions.filter((index) => index < data.periods.length);
  const provisional = past.filter((index) => data.periods[index].provisional);
  const gaps = past.filter((index) => isGap(feed, index));
  const newModels = past.filter((index) => data.periods[index].modelChanged);
  const chart = svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    crisp(provisional.map((index) => column("provisional", index, MARGIN.top, base))),
    ticks.flatMap(([value, text]) => [
      svg("line", { class: "grid", x1: MARGIN.left, x2: width - MARGIN.right, y1: y(value), y2: y(value) }),
      svg("text", { x: MARGIN.left - 6, y: y(value) + 4, "text-anchor": "end" }, text),
    ]),
    draw({ base, column, bar, band, line }),
    gaps.map((index) => svg("line", { class: "gap", x1: x(index) - step / 2, x2: x(index) + step / 2, y1: base, y2: base })),
    newModels.map((index) => upright("model", x(index) - step / 2)),
    upright("cursor", x(position)),
    dateLabels(positions, x, width).map(([at, text]) => svg("text", { x: at, y: height - 3, "text-anchor": "middle" }, text)),
  );
  chart.addEventListener("click", (event) => {
    const box = chart.getBoundingClientRect();
    const clicked = past[Math.floor((((event.clientX - box.left) / box.width) * width - MARGIN.left) / step)];
    if (clicked !== undefined) choose({ position: clicked });
  });
  const marks = [
    provisional.length && ["provisional", _("Provisional")],
    gaps.length && ["gap", _("Data missing")],
    newModels.length && ["model", _("Model changed")],
  ];
  return [chart, legend(unit, [...keys, ...marks].filter(Boolean))];
}

/** Groups marks so that their edges are drawn sharp, without smoothing. */
const crisp = (...marks) => svg("g", { "shape-rendering": "crispEdges" }, ...marks);

/** Returns the unbroken stretches of positions that have a value. A line breaks between them. */
function runsOf(positions, value) {
  const runs = [];
  for (const index of positions.filter((at) => value(at) !== null)) {
    if (runs.at(-1)?.at(-1) === index - 1) runs.at(-1).push(index);
    else runs.push([index]);
  }
  return runs;
}

/**
 * Returns the x and text of each label on the time axis. Labels mark the starts of months, at the
 * shortest even spacing that has room.
 */
function dateLabels(positions, x, width) {
  const monthWidth = (x(1) - x(0)) * (data.unit === "week" ? 4.35 : 1);
  const every = [1, 2, 3, 6, 12, 24].find((months) => months * monthWidth > 40) ?? 60;
  const end = (index) => lastDay(index).toISOString();
  const month = (index) => 12 * end(index).slice(0, 4) + Number(end(index).slice(5, 7)) - 1;
  const begins = (index) =>
    index > 0 ? month(index) !== month(index - 1) : monthWidth > 160 || data.unit === "month" || month(0) % 12 === 0;
  return positions
    .filter((index) => begins(index) && month(index) % every === 0 && x(index) <= width - 12)
    .map((index) => [x(index), month(index) % 12 ? monthOf(end(index)) : end(index).slice(0, 4)]);
}

/** Returns the value and text of round ticks for an axis that must reach the highest count. */
function countTicks(counts) {
  const most = Math.max(4, ...counts);
  const unit = 10 ** Math.floor(Math.log10(most / 4));
  const tick = unit * [1, 2, 5, 10].find((factor) => most / (unit * factor) <= 5);
  return range(0, Math.ceil(most / tick)).map((index) => [index * tick, compactNumber(index * tick)]);
}

/** Returns a chart of a region's score and its interval, over a strip that shows its levels. */
function scoreChart(risks, frame) {
  const ticks = [0, data.moderate, data.high, 1].map((value) => [value, number(value, 2)]);
  const of = (end) => (index) => risks[index][end];
  const keys = [["line", _("Score")], ["band", _("95%% interval")]];
  const unit = _("Score from 0 to 1, over a strip in the map's colours");
  return timeChart({ ...frame, height: 170, ticks, unit, keys }, ({ base, column, band, line }) => [
    ...runsOf(ALL_POSITIONS, of("score")).map((run) => band(run, of("low"), of("high"))),
    ...line("score", of("score")),
    crisp(risks.map((risk, index) => risk.level !== "no_data" && column(risk.level, index, base + 4, base + 11))),
  ]);
}

/**
 * Returns a chart of one year of a region's raw counts. Lines over them show the window's mean this
 * year, a year before, and in a usual year. The outlook's `coming` periods continue it as a band.
 */
function yearChart(risks, rawCount, coming, frame) {
  const last = Math.min(Math.max(frame.position + Math.round(data.year / 4), data.year - 1), risks.length - 1);
  const positions = range(Math.max(0, last - data.year + 1), Math.max(last, coming.at(-1)?.position ?? 0));
  const ahead = (name) => (index) => coming.find(({ position }) => position === index)?.[name] ?? null;
  const mean = (name) => (index) => ((risks[index]?.[name] ?? null) === null ? null : risks[index][name] / data.window);
  const lines = [
    ["usual", mean("usual"), _("Usual")],
    ["last-year", mean("lastYear"), _("Year before")],
    ["this-year", mean("vectors"), _("This year")],
    ["expected", ahead("expected"), _("Outlook")],
  ].filter(([, value]) => positions.some((index) => value(index) !== null));
  const ticks = countTicks(positions.flatMap((index) => [rawCount(index), ahead("high")(index), ...lines.map(([, value]) => value(index))]));
  const keys = [["rest", _("As reported")], ...lines.map(([kind, , name]) => [`line ${kind}`, name]).reverse(), coming.length && ["band", _("95%% interval")]];
  return timeChart({ ...frame, positions, height: 170, ticks, unit: REPORTS_A_PERIOD, keys }, ({ bar, band, line }) => [
    ...runsOf(positions, ahead("expected")).map((run) => band(run, ahead("low"), ahead("high"))),
    crisp(positions.filter((index) => rawCount(index)).map((index) => titled(bar("rest", index, rawCount(index)), index, number(rawCount(index))))),
    ...lines.flatMap(([kind, value]) => line(kind, value)),
  ]);
}

/** Returns a bar chart of each period's counts, with `vector` drawn in front of `all`. */
function countChart(totals, frame) {
  const ticks = countTicks(totals.map((total) => total.all));
  return timeChart({ ...frame, ticks, unit: REPORTS_A_PERIOD }, ({ bar }) =>
    totals.map(({ vector, all }, index) =>
      all > 0 && titled(
        crisp(bar("rest", index, all), bar("vector", index, vector)),
        index,
        vector === all || !vector ? number(all) : `${number(vector)} / ${number(all)}`)));
}

/** Gives a mark a tooltip with its period's name and the text. */
const titled = (mark, position, text) => filled(mark, {}, [svg("title", {}, `${capitalised(periodWords(position))}: ${text}`)]);
