// The findings of one kind, the surest first, to be decided singly or in bulk.

import { data, element, number } from "../pages/dom.js";
import { currentFilters } from "./address.js";
import { findingCard, sidesOf } from "./cards.js";
import { CHOICES, CLEAR, choiceByKey } from "./choices.js";
import { chooseClass } from "./chooser.js";
import { decide, isDecided } from "./decisions.js";
import { className, classNamed, countedKind, kinds, likelyLabels, nameOf } from "./set.js";
import { button, contains, link, note, pagedList, whenDecided } from "./widgets.js";
import { KIND_WORDS } from "./words.js";

const CARDS_ON_A_PAGE = 30;

export const openCount = (kind) => data.findings[kind].filter((own) => !isDecided(own)).length;

export function findingsView() {
  const present = kinds.filter((kind) => data.findings[kind].length);
  if (!present.length) return { nodes: note("Nothing was found.") };
  const filters = currentFilters();
  const kind = present.includes(filters.kind) ? filters.kind : present[0];
  const desk = reviewDesk(kind);
  const { list } = desk;
  const narrowed = filters.class ?? (filters.row && nameOf(filters.row));
  const states = [
    ["", "Decided or not"],
    ["open", "Undecided"],
    ["decided", "Decided"],
  ];
  const nodes = [
    element(
      "div",
      { class: "row pills screen-only" },
      present.map((own) => kindPill(own, own === kind)),
    ),
    element("h2", {}, countedKind(kind, data.findings[kind].length)),
    note(
      KIND_WORDS[kind][2],
      narrowed && [` Only for ${narrowed}. `, link("findings", { kind }, "Show all")],
    ),
    element(
      "div",
      { class: "row filters" },
      list.search("Find a file or class"),
      list.menu("state", "State", states),
      list.range,
      keyHints(kind),
    ),
    desk.bulkBar,
    list.node,
  ];
  list.refind({ kind });
  return { nodes, onKey: desk.onKey };
}

function kindPill(kind, current) {
  const count = element("span", { class: "count" });
  const pill = link("findings", { kind }, KIND_WORDS[kind][0], count);
  if (current) pill.setAttribute("aria-current", "page");
  return whenDecided(pill, () => {
    count.textContent = openCount(kind) ? `${number(openCount(kind))} left` : "✓";
  });
}

function keyHints(kind) {
  const hint = (key, text) => element("span", {}, element("kbd", {}, key), ` ${text} `);
  const choices = CHOICES[kind].map((own) => hint(own.key, own.text.toLowerCase()));
  const hints = [hint("← →", "move"), choices, hint("x", "select")];
  return element("p", { class: "note hints screen-only" }, hints, hint("↵", "enlarge"));
}

function matching(kind, filters) {
  const label = classNamed(filters.class)?.label;
  const named = (own) =>
    own.classes.some((label) => contains(className(label), filters.find)) ||
    own.rows.some((row) => contains(nameOf(row), filters.find));
  return data.findings[kind].filter(
    (own) =>
      (!filters.class || own.classes.includes(label)) &&
      (!filters.row || own.rows.includes(Number(filters.row))) &&
      (!filters.state || isDecided(own) === (filters.state === "decided")) &&
      (!filters.find || named(own)),
  );
}

// The list with its selection, its bulk choices and its keys.
function reviewDesk(kind) {
  const selected = new Set();
  const cards = new Map();
  let anchor = null;

  const find = (filters) => {
    selected.clear(); // nothing that a filter hides may be decided in bulk
    queueMicrotask(showSelection);
    return matching(kind, filters);
  };
  const list = pagedList(CARDS_ON_A_PAGE, find, (shown, all) => {
    const among = all.flatMap(sidesOf).flat();
    cards.clear();
    for (const finding of shown) {
      const onclick = (event) => toggle(finding, event.shiftKey);
      const attributes = { type: "checkbox", class: "screen-only", "aria-label": "Select" };
      const box = element("input", { ...attributes, checked: selected.has(finding), onclick });
      const card = findingCard(finding, (choice) => apply(choice, [finding]), box, among);
      cards.set(finding, card);
    }
    return element("div", { class: `cards ${kind}` }, [...cards.values()]);
  });

  function apply(choice, findings, then = () => {}) {
    const finish = (label) => {
      decide(findings.flatMap((finding) => choice.changes(finding, label)));
      then();
    };
    if (choice.key !== "r") return finish();
    const [{ rows, classes }] = findings;
    chooseClass(rows.length > 1 ? classes : likelyLabels(rows[0]), finish);
  }

  function toggle(finding, extend) {
    const ends = [finding, extend && list.items.includes(anchor) ? anchor : finding];
    const [first, last] = ends.map((own) => list.items.indexOf(own)).sort((a, b) => a - b);
    const wanted = !selected.has(finding);
    for (const own of list.items.slice(first, last + 1)) selected[wanted ? "add" : "delete"](own);
    anchor = finding;
    showSelection();
  }

  function select(findings) {
    selected.clear();
    for (const finding of findings) selected.add(finding);
    showSelection();
  }

  const applyToSelected = (choice) => apply(choice, [...selected], () => select([]));
  const count = element("b", {});
  const bulk = element(
    "span",
    { class: "row bulk" },
    count,
    [...CHOICES[kind], CLEAR].map((choice) =>
      button(choice.text, () => applyToSelected(choice), { "data-key": choice.key }),
    ),
    button("Cancel", () => select([])),
  );
  // Decided findings are selected together only when the filter asks for them.
  const openOf = (findings) =>
    [...findings].filter((own) => currentFilters().state === "decided" || !isDecided(own));
  const bulkBar = element(
    "div",
    { class: "row selection screen-only" },
    element("span", { class: "note" }, "Select"),
    button("This page", () => select(openOf(cards.keys())), { id: "select-page" }),
    button("All pages", () => select(openOf(list.items)), { id: "select-open" }),
    bulk,
  );

  function showSelection() {
    for (const [finding, card] of cards)
      card.querySelector("input").checked = selected.has(finding);
    count.textContent = `${number(selected.size)} selected`;
    bulk.hidden = !selected.size;
    bulkBar.classList.toggle("active", selected.size > 0);
  }

  function focusOn(place) {
    if (!list.items[place]) return;
    if (!cards.has(list.items[place])) list.show(Math.floor(place / CARDS_ON_A_PAGE) + 1);
    cards.get(list.items[place]).focus({ preventScroll: true });
    cards.get(list.items[place]).scrollIntoView({ block: "nearest" });
  }

  // Gives true if the key meant something here.
  function onKey({ key, shiftKey, target }) {
    const [current, card] = [...cards].find(([, own]) => own.contains(target)) ?? [];
    const place = list.items.indexOf(current ?? [...cards.keys()][0]);
    const step = { ArrowRight: 1, ArrowLeft: -1 }[key];
    const choice = choiceByKey(kind, key);
    if (step) focusOn(current ? place + step : place);
    else if (choice && selected.size) applyToSelected(choice);
    else if (choice && current) apply(choice, [current], () => focusOn(place + (choice !== CLEAR)));
    else if (choice) focusOn(place);
    else if (key.toLowerCase() === "x" && current) toggle(current, shiftKey);
    else if (key === "Escape") select([]);
    else if (key === "Enter" && target === card) card.querySelector(".picture")?.click();
    else return false;
    return true;
  }

  return { list, bulkBar, onKey };
}
