// The table of classes, and the view of one class.

import { counted, data, element, number } from "../pages/dom.js";
import { currentFilters } from "./address.js";
import { corenessGraph, corenessHistogram } from "./charts.js";
import { gallery } from "./gallery.js";
import { pictureButton } from "./pictures.js";
import { classes, classNamed, countedKind, isHeldOut, noun, samples, trouble } from "./set.js";
import { classLink, contains, link, note, pagedList, panel, shareBar, table } from "./widgets.js";
import { CORENESS, capital, KIND_WORDS, percent } from "./words.js";

const CLASSES_ON_A_PAGE = 100;
const byName = new Intl.Collator("en", { numeric: true }).compare;
const keptShare = (own) => own.kept / (own.training || 1);

export const byTrouble = (a, b) => trouble(b) - trouble(a) || b.flagged - a.flagged;

const ORDERS = [
  ["", "Most trouble first", byTrouble],
  ["name", "By name", (a, b) => byName(a.name, b.name)],
  ["largest", "Largest first", (a, b) => b.rows.length - a.rows.length],
  ["smallest", "Smallest first", (a, b) => a.rows.length - b.rows.length],
  ["kept", "Least kept first", (a, b) => keptShare(a) - keptShare(b)],
  data.recalls && [
    "recall",
    "Worst recall first",
    (a, b) => (a.recalls?.[0] ?? 101) - (b.recalls?.[0] ?? 101),
  ],
].filter(Boolean);

const findingLinks = (own, text) =>
  Object.entries(own.findings).map(([kind, count]) => [
    link("findings", { kind, class: own.name }, text(kind, count)),
    " ",
  ]);

export function classTable(shown) {
  const headings = ["Class", `${capital(noun)}s`, "With a finding", "Training kept"];
  const rows = shown.map((own) => {
    const [first] = data.typical[own.label] ?? own.rows;
    const face = data.pictures && pictureButton(first, [first], 32);
    return [
      element("span", { class: "named" }, face, classLink(own.label)),
      number(own.rows.length),
      [`${number(own.flagged)} (${percent(trouble(own))})`, shareBar(trouble(own), "bad")],
      `${number(own.kept)} of ${number(own.training)}`,
      ...(data.recalls ? [own.recalls ? percent(own.recalls[0] / 100) : ""] : []),
      element(
        "span",
        { class: "links" },
        findingLinks(own, (kind, count) => `${KIND_WORDS[kind][0]} ${number(count)}`),
      ),
    ];
  });
  return table([...headings, ...(data.recalls ? ["Recall"] : []), "Findings"], rows);
}

export function classesView() {
  const find = (filters) => {
    const [, , order] = ORDERS.find(([name]) => name === filters.sort) ?? ORDERS[0];
    return classes.filter((own) => contains(own.name, filters.find)).sort(order);
  };
  const list = pagedList(CLASSES_ON_A_PAGE, find, (shown) =>
    element("div", { class: "panel classes" }, classTable(shown)),
  );
  const fields = [list.search("Find a class"), list.menu("sort", "Order", ORDERS), list.range];
  list.refind({});
  const meaning = note(
    `Trouble is the share of a class's ${noun}s that are part of a finding.`,
    Object.keys(samples.several).length > 0 && " One with several labels counts under its rarest.",
  );
  return { nodes: [element("div", { class: "row filters" }, fields), meaning, list.node] };
}

export function classView() {
  const own = classNamed(currentFilters().name);
  if (!own) return { nodes: note("This set has no such class.") };
  const training = own.rows.filter((row) => samples.rank[row] >= 0);
  training.sort((a, b) => samples.rank[a] - samples.rank[b]);
  const rows = [...training, ...own.rows.filter((row) => samples.rank[row] < 0)];
  const heldOut = own.rows.filter(isHeldOut).length;
  const summary = [
    `${number(own.kept)} of ${counted(own.training, `training ${noun}`)} kept. `,
    heldOut > 0 && `${number(heldOut)} held out. `,
    own.recalls && `Recall ${percent(own.recalls[0] / 100)} on ${number(own.scored)} scored. `,
    link("map", { class: own.name }, "See it on the map"),
  ];
  const caption = (row) => samples.rank[row] >= 0 && `coreness ${samples.coreness[row]}`;
  const nodes = [
    element("h2", {}, own.name),
    element("p", {}, summary),
    element("p", { class: "links" }, findingLinks(own, countedKind)),
    training.length > 0 &&
      panel(
        "From the core to the fringe",
        note(CORENESS, ` The ${noun}s below run in the same order, and ✓ marks the kept ones.`),
        element("div", { class: "charts" }, corenessHistogram(training), corenessGraph(training)),
      ),
    gallery(rows, caption),
  ];
  return { nodes, under: "classes" };
}
