// The charts. Bars start from zero on a linear scale, so their lengths can be compared.

import { element, number, svgElement } from "../pages/dom.js";
import { isChosen, neighboursOf, noun, samples } from "./set.js";
import { legend, note } from "./widgets.js";

export const COLOURS = { kept: "#2f7bf5", other: "#8591a299", held: "#e0a030", flagged: "#e8404f" };

const PLOT = { left: 52, right: 428, top: 12, bottom: 172 };
const MOST_BINS = 30;
const MOST_NODES = 1500;

const scale = (low, high, from, to) => (value) =>
  from + ((to - from) * (value - low)) / (high - low || 1);
const chartText = (x, y, anchor, text) => svgElement("text", { x, y, "text-anchor": anchor }, text);
const rule = (y, name) =>
  svgElement("line", { x1: PLOT.left, x2: PLOT.right, y1: y, y2: y, class: name });
const chart = (title, ...parts) =>
  svgElement("svg", { viewBox: "0 0 440 210", role: "img", "aria-label": title }, parts);

// Round values that span `low` to `high`, at least `least` apart.
function ticks(low, high, least) {
  const rough = Math.max((high - low) / 4, least);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step);
  const count = Math.max(1, Math.ceil(high / step) - first) + 1;
  return Array.from({ length: count }, (_, index) => (first + index) * step);
}

function yAxis(values, unit = "") {
  const y = scale(values[0], values.at(-1), PLOT.bottom, PLOT.top);
  const marks = values.map((value) => [
    rule(y(value), "grid"),
    chartText(PLOT.left - 6, y(value) + 4, "end", number(value) + unit),
  ]);
  return [y, marks];
}

// `rows` run from the core to the fringe, and so do the bars.
export function corenessHistogram(rows) {
  const top = samples.coreness[rows[0]];
  const width = Math.floor(top / MOST_BINS) + 1;
  const bins = Array.from({ length: Math.floor(top / width) + 1 }, () => ({ all: 0, kept: 0 }));
  for (const row of rows) {
    const bin = bins[Math.floor((top - samples.coreness[row]) / width)];
    bin.all += 1;
    bin.kept += isChosen(row);
  }
  const [y, marks] = yAxis(ticks(0, Math.max(...bins.map((bin) => bin.all)), 1));
  const x = scale(top + 1, 0, PLOT.left, PLOT.right);
  const bars = bins.map(({ all, kept }, place) => {
    const [high, low] = [top - place * width, Math.max(0, top - (place + 1) * width + 1)];
    const bar = (count, fill) => {
      const box = { x: x(high + 1), width: 0.92 * (x(low) - x(high + 1)), fill };
      return svgElement("rect", { ...box, y: y(count), height: PLOT.bottom - y(count) });
    };
    const span = high > low ? `${high} to ${low}` : high;
    const title = svgElement("title", {}, `Coreness ${span}: ${kept} of ${all} kept`);
    return svgElement("g", {}, title, bar(all, COLOURS.other), bar(kept, COLOURS.kept));
  });
  const labels = [
    chartText(PLOT.left, 188, "start", `${top} (core)`),
    top > 0 && chartText(PLOT.right, 188, "end", "0 (fringe)"),
    chartText(240, 204, "middle", `${noun}s by coreness`),
  ];
  const key = legend([
    [COLOURS.kept, "kept"],
    [COLOURS.other, "not kept"],
  ]);
  return element("figure", { id: "histogram" }, chart("Coreness", marks, bars, labels), key);
}

// The rank gives a dot its distance from the centre, and the map gives it its direction.
export function corenessGraph(rows) {
  const every = Math.ceil(rows.length / MOST_NODES);
  const drawn = rows.filter((_, place) => place % every === 0);
  const mean = (values) => drawn.reduce((sum, row) => sum + values[row], 0) / drawn.length;
  const [x, y] = [mean(samples.x), mean(samples.y)];
  const bearing = (row) => Math.atan2(samples.y[row] - y, samples.x[row] - x);
  const around = [...drawn].sort((a, b) => bearing(a) - bearing(b));
  const points = new Map(
    around.map((row, place) => {
      const angle = (2 * Math.PI * place) / drawn.length;
      const radius = 96 * Math.sqrt((samples.rank[row] + 0.5) / rows.length);
      return [row, [radius * Math.cos(angle), radius * Math.sin(angle)]];
    }),
  );
  const links = drawn.flatMap((row) => {
    const near = neighboursOf(row).filter((other) => points.has(other));
    return near.slice(0, 3).map((other) => `M${points.get(row)}L${points.get(other)}`);
  });
  const r = Math.min(3.5, 45 / Math.sqrt(drawn.length));
  const dots = [...points].map(([row, [cx, cy]]) =>
    svgElement("circle", { cx, cy, r, fill: isChosen(row) ? COLOURS.kept : COLOURS.other }),
  );
  const box = { viewBox: "-100 -100 200 200", role: "img", "aria-label": "Similarity graph" };
  const svg = svgElement(
    "svg",
    box,
    svgElement("path", { d: links.join(""), class: "links" }),
    dots,
  );
  const part = every > 1 && ` ${number(drawn.length)} of ${number(rows.length)} drawn.`;
  return element("figure", { id: "graph" }, svg, note("Near neighbours, the core inside.", part));
}

// `total` is the number of training samples.
export function budgetCurve({ count, tolerance, full, curve, margins }, total) {
  const points = [...curve, [total, full]];
  const lows = curve.map(([, accuracy], place) => accuracy - (margins[place] ?? 0));
  const highest = Math.max(...points.map(([, accuracy]) => accuracy));
  const [y, marks] = yAxis(ticks(Math.min(full - tolerance, ...lows), highest, 0.1), "%");
  const x = scale(0, total, PLOT.left, PLOT.right - 8);
  const dots = points.map(([size, accuracy], place) => {
    const chosen = size === (count ?? total);
    const dot = {
      cx: x(size),
      cy: y(accuracy),
      r: chosen ? 5 : 3,
      class: chosen ? "chosen" : "tried",
    };
    const margin = `M${x(size)},${y(accuracy)}V${y(lows[place] ?? accuracy)}`;
    const title = svgElement("title", {}, `${number(size)}: ${accuracy.toFixed(1)}%`);
    return [svgElement("path", { d: margin, class: "margin" }), svgElement("circle", dot, title)];
  });
  const line = points.map(([size, accuracy]) => [x(size), y(accuracy)]).join(" ");
  const sizes = ticks(0, total, 1).filter((size) => size <= total);
  const svg = chart(
    "Accuracy by budget",
    marks,
    rule(y(full - tolerance), "limit"),
    svgElement("polyline", { points: line, class: "curve" }),
    dots,
    sizes.map((size) => chartText(x(size), 188, "middle", number(size))),
    chartText(240, 204, "middle", `${noun}s kept`),
  );
  const meaning = note(
    "Cross-validated accuracy; the axis doesn't start at zero. A budget passes if the margin ",
    "under its dot stays above the dashed line. The blue dot was chosen.",
  );
  return element("figure", { id: "curve" }, svg, meaning);
}
