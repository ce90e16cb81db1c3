// Time series as SVG. Every one marks provisional periods, gaps in the feed and changes of model.

const MARGIN = { left: 36, right: 4, top: 8, bottom: 28 };

/** `draw` gets the scales and returns the marks. A click chooses that period. */
function timeChart({ width, height, top, ticks, label, position, choose }, draw) {
  const step = (width - MARGIN.left - MARGIN.right) / Math.max(data.periods.length, 8);
  const base = height - MARGIN.bottom;
  const x = (index) => MARGIN.left + (index + 0.5) * step;
  const y = (value) => base - (value / top) * (base - MARGIN.top);
  const upright = (kind, at) => svg("line", { class: kind, x1: at, x2: at, y1: MARGIN.top, y2: base });
  const column = (kind, index, from, to) =>
    svg("rect", { class: kind, x: x(index) - step / 2, width: step, y: from, height: to - from });
  const where = (flag, mark) => data.periods.map((period, index) => period[flag] && mark(index));

  const chart = svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    svg("g", { "shape-rendering": "crispEdges" },
      where("provisional", (index) => column("provisional", index, MARGIN.top, base))),
    ticks.flatMap(([value, text]) => [
      svg("line", { class: "grid", x1: MARGIN.left, x2: width - MARGIN.right, y1: y(value), y2: y(value) }),
      svg("text", { x: MARGIN.left - 6, y: y(value) + 4, "text-anchor": "end" }, text),
    ]),
    draw({ x, y, step, base, column }),
    where("gap", (index) =>
      svg("line", { class: "gap", x1: x(index) - step / 2, x2: x(index) + step / 2, y1: base, y2: base })),
    where("modelChanged", (index) => upright("model", x(index) - step / 2)),
    upright("cursor", x(position)),
    dateLabels(x, width).map(([at, text]) => svg("text", { x: at, y: height - 3, "text-anchor": "middle" }, text)),
  );
  chart.addEventListener("click", (event) => {
    const box = chart.getBoundingClientRect();
    const index = Math.floor((((event.clientX - box.left) / box.width) * width - MARGIN.left) / step);
    if (data.periods[index]) choose({ position: index });
  });
  return chart;
}

/** The starts of months, at the shortest even spacing that has room. */
function dateLabels(x, width) {
  const monthWidth = (x(1) - x(0)) * (data.unit === "week" ? 4.35 : 1);
  const every = [1, 2, 3, 6, 12, 24].find((months) => months * monthWidth > 40) ?? 60;
  const month = (period) => 12 * period.end.slice(0, 4) + Number(period.end.slice(5, 7)) - 1;
  return data.periods.flatMap((period, index) => {
    const begins = index === 0 ? every === 1 : month(period) !== month(data.periods[index - 1]);
    const isFirstYear = index === 0 && month(period) % 12 === 0;
    if (!(begins || isFirstYear) || month(period) % every || x(index) > width - 12) return [];
    return [[x(index), formatDay(period.end, month(period) % 12 ? { month: "short" } : { year: "numeric" })]];
  });
}

function chartLegend(...own) {
  const marks = [
    ["provisional", "provisional", "Provisional"],
    ["gap", "gap", "Feed missing"],
    ["modelChanged", "model", "Model changed"],
  ].filter(([flag]) => data.periods.some((period) => period[flag]));
  const items = [...own, ...marks.map(([, ...item]) => item)];
  return html("ul", { class: "legend" }, items.map(([kind, text]) => html("li", {}, swatch(kind), text)));
}

/** A region's score with its interval. The line breaks wherever there is no score. */
function scoreChart(risks, frame) {
  const ticks = [0, data.moderate, data.high, 1].map((value) => [value, value.toFixed(2)]);
  const runs = [];
  risks.forEach((risk, index) => {
    if (risk.score === null) return;
    if (runs.at(-1)?.at(-1) === index - 1) runs.at(-1).push(index);
    else runs.push([index]);
  });
  return timeChart({ ...frame, height: 170, top: 1, ticks }, ({ x, y, step, base, column }) => {
    const points = (run, end) => [
      `${x(run[0]) - step / 2},${y(risks[run[0]][end])}`,
      ...run.map((index) => `${x(index)},${y(risks[index][end])}`),
      `${x(run.at(-1)) + step / 2},${y(risks[run.at(-1)][end])}`,
    ];
    return [
      ...runs.flatMap((run) => [
        svg("polygon", { class: "band", points: [...points(run, "low"), ...points(run, "high").reverse()].join(" ") }),
        svg("polyline", { class: "line", points: points(run, "score").join(" ") }),
      ]),
      svg("g", { "shape-rendering": "crispEdges" },
        risks.map((risk, index) => risk.level !== "no_data" && column(risk.level, index, base + 4, base + 11))),
    ];
  });
}

function seasonChart(totals, frame) {
  const most = Math.max(4, ...totals.map((total) => total.all));
  const unit = 10 ** Math.floor(Math.log10(most / 4));
  const tick = unit * [1, 2, 5, 10].find((factor) => most / (unit * factor) <= 5);
  const ticks = Array.from({ length: Math.ceil(most / tick) + 1 }, (_, index) => [
    index * tick,
    (index * tick).toLocaleString("en", { notation: "compact" }),
  ]);
  return timeChart({ ...frame, height: 250, top: ticks.at(-1)[0], ticks }, ({ x, y, step, base }) => {
    const width = step > 5 ? step * 0.8 : step;
    const bar = (kind, index, count) =>
      svg("rect", { class: kind, x: x(index) - width / 2, width, y: y(count), height: base - y(count) });
    return totals.map((total, index) =>
      svg("g", { "shape-rendering": "crispEdges" },
        svg("title", {}, `${periodName(index)}: ${total.vector} of ${counted(total.all, "report")}`),
        bar("rest", index, total.all),
        bar("vector", index, total.vector)));
  });
}
