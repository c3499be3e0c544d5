// The whole set as dots, with similar samples close together.

import { data, element, number, setChildren } from "../pages/dom.js";
import { currentFilters, setFilters } from "./address.js";
import { COLOURS } from "./charts.js";
import { openLarge, picture } from "./pictures.js";
import { scatter } from "./scatter.js";
import {
  allRows,
  classes,
  classNamed,
  findingsOf,
  isHeldOut,
  labelText,
  noun,
  samples,
} from "./set.js";
import { button, classLink, legend, note } from "./widgets.js";

const MOST_NAMES = 40;

const placed = allRows.filter((row) => samples.x[row] >= 0);

// A colouring lists [colour, name, test]. A dot takes the first whose test it passes.
function colourings(own) {
  const rest = (name) => [COLOURS.other, name, () => true];
  const inClass = (row) => samples.label[row] === own.label;
  return {
    ...(own && { class: [[COLOURS.kept, own.name, inClass], rest("other classes")] }),
    kept: [
      [COLOURS.held, "held out", isHeldOut],
      [COLOURS.kept, "kept", (row) => samples.kept[row]],
      rest("not kept"),
    ],
    findings: [
      [COLOURS.flagged, "with a finding", (row) => findingsOf.has(row)],
      rest("no finding"),
    ],
  };
}

// The largest classes' names, each at the top of the half of the class that lies closest together.
function classNames(first) {
  const largest = [...classes].sort((a, b) => b.rows.length - a.rows.length).slice(0, MOST_NAMES);
  return [...new Set([first, ...largest])].flatMap((own) => {
    const rows = own?.rows.filter((row) => samples.x[row] >= 0);
    if (!rows?.length) return [];
    const median = (valueFor) => Float64Array.from(rows, valueFor).sort()[rows.length >> 1];
    const [x, y] = [median((row) => samples.x[row]), median((row) => samples.y[row])];
    const distance = (row) => Math.hypot(samples.x[row] - x, samples.y[row] - y);
    const reach = median(distance);
    const inner = rows.filter((row) => distance(row) <= reach);
    const row = inner.reduce((a, b) => (samples.y[b] < samples.y[a] ? b : a));
    return [{ row, node: classLink(own.label) }];
  });
}

export function setMap(filters, onColouring = () => {}) {
  const own = classNamed(filters.class);
  const options = colourings(own);
  const peek = element("div", { class: "peek screen-only" });
  const plot = scatter(placed, samples.x, samples.y, classNames(own), {
    onPick: (row) => openLarge(row, [row]),
    onHover: (row) => setChildren(peek, row !== null && [picture(row, 128), note(labelText(row))]),
  });
  plot.node.append(peek);
  const key = element("div", { class: "key" });
  const colourBy = (name) => {
    const parts = options[name];
    const partOf = placed.map((row) => parts.findIndex(([, , test]) => test(row)));
    const counts = parts.map((_, part) => partOf.filter((own) => own === part).length);
    const entries = parts.map(([colour, text], part) => [
      colour,
      `${text}: ${number(counts[part])}`,
    ]);
    setChildren(key, legend(entries.filter((_, part) => counts[part])));
    plot.paint(partOf.map((part) => parts[part][0]));
  };
  const usual = own ? "class" : data.audit ? "findings" : "kept";
  const first = Object.hasOwn(options, filters.by) ? filters.by : usual;
  const onchange = (event) => {
    colourBy(event.target.value);
    onColouring(event.target.value);
  };
  const menu = element(
    "select",
    { "aria-label": "Colour", class: "screen-only", onchange },
    Object.keys(options).map((value) =>
      element("option", { value, selected: value === first }, `Mark ${value}`),
    ),
  );
  const zoom = (text, name, factor) =>
    button(text, () => plot.zoom(factor), { "aria-label": name, class: "screen-only" });
  colourBy(first);
  return [
    element(
      "div",
      { class: "row" },
      key,
      menu,
      zoom("−", "Zoom out", 0.5),
      zoom("+", "Zoom in", 2),
    ),
    plot.node,
    note(`Each dot is one ${noun}, near those like it. Long distances mean little.`),
  ];
}

export function mapView() {
  const map = setMap(currentFilters(), (by) => setFilters({ by }));
  const keys = "Arrow keys move, + and − zoom, and Enter opens the dot under the cross.";
  const hints = element("p", { class: "note hints screen-only" }, keys);
  return { nodes: element("section", { class: "panel tall" }, map, hints) };
}
