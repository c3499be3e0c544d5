// One finding: its evidence side by side, and its choices.

import { data, element, number, setChildren } from "../pages/dom.js";
import { CHOICES, CLEAR, keeperOf } from "./choices.js";
import { decide, decisionOf, isDecided, pairKey, progress, sampleKey } from "./decisions.js";
import { pictureButton } from "./pictures.js";
import { className, isHeldOut, labelText, nameOf, samples, sizeText } from "./set.js";
import { decisionTag, tag } from "./tiles.js";
import { button, classLink, whenDecided } from "./widgets.js";
import { bytesText, capital, percent } from "./words.js";

const FIRST_SHOWN = 5;
const FIRST_OF_A_SIDE = 2;
const MORE_SHOWN = 100;

// `choose(choice)` decides this finding, and `box` is the checkbox that selects it. In the
// large view, the arrow keys go through the rows `among`.
export function findingCard(finding, choose, box, among) {
  const choices = CHOICES[finding.kind];
  const choiceButton = (choice, name) =>
    button(choice.text, () => choose(choice), {
      class: name,
      "data-key": choice.key,
      title: choice.key.toUpperCase(),
    });
  const buttons = choices.map((choice, place) => choiceButton(choice, place === 0 && "suggested"));
  const clear = choiceButton(CLEAR, "clear screen-only");
  const state = element("span", {});
  const card = element(
    "article",
    { class: "card", tabindex: -1 },
    element("div", { class: "heading" }, box, element("h3", {}, headline(finding)), clear),
    evidence(finding, among),
    element("div", { class: "row choices screen-only" }, buttons),
    finding.kind === "classes" && state,
  );
  return whenDecided(card, () => {
    choices.forEach((choice, place) => {
      buttons[place].textContent = choice.textFor(finding);
    });
    clear.disabled = !CLEAR.changes(finding).some(([key]) => progress.decisions.has(key));
    if (clear.disabled && document.activeElement === clear) card.focus();
    card.classList.toggle("decided", isDecided(finding));
    setChildren(state, finding.kind === "classes" && pairTag(finding));
  });
}

export function headline(finding) {
  const { kind, rows, similarity } = finding;
  const faint = (text) => element("span", { class: "note" }, ` ${text}`);
  const alike = similarity > 0 && faint(`similarity ${twoPlaces(similarity)}`);
  const names = finding.classes.map(className).join(", ");
  if (kind === "leak" && finding.group !== null) return `Group ${finding.group} is in both splits`;
  if (kind === "leak") return [`In both splits: ${names}`, alike];
  if (kind === "duplicate" || kind === "conflict") {
    return [`${number(rows.length)} copies: ${names}`, alike];
  }
  if (kind === "label") {
    const votes = `${percent(finding.votes)} of neighbours say so`;
    const doubt = finding.doubt === null ? "" : `doubt ${twoPlaces(finding.doubt)}, `;
    return [`${names} → ${className(finding.suggested)}?`, faint(doubt + votes)];
  }
  if (kind === "classes") return [names, faint(`likeness ${twoPlaces(finding.score)}`)];
  if (kind === "outlier") return [`Unlike ${names}`, faint(`score ${finding.score.toFixed(2)}`)];
  return [capital(finding.cause), faint(names)];
}

// Rounded down, so that 1.00 means all the way.
const twoPlaces = (value) => (Math.floor(100 * value + 1e-6) / 100).toFixed(2);

function pairTag(finding) {
  const [choice, label] = progress.decisions.get(pairKey(finding)) ?? [];
  const text = choice === "keep" ? "keep apart" : `merge into ${className(label)}`;
  return choice && tag(text, `decision ${choice}`);
}

// A finding's rows as its card shows them: the best copy first, or one list for each split.
export function sidesOf({ kind, rows, keeper }) {
  if (kind === "leak") return [rows.filter((row) => !isHeldOut(row)), rows.filter(isHeldOut)];
  return [keeper === undefined ? rows : [keeper, ...rows.filter((row) => row !== keeper)]];
}

function evidence(finding, among) {
  const { kind, classes, suggested } = finding;
  const compared = { label: [...classes, suggested], outlier: classes, classes }[kind];
  const count = kind === "leak" ? FIRST_OF_A_SIDE : FIRST_SHOWN;
  return element(
    "div",
    { class: "evidence" },
    sidesOf(finding).map((side) => subjects(finding, side, among, count)),
    data.pictures && compared && element("div", { class: "typical" }, compared.map(typicalStrip)),
  );
}

function typicalStrip(label) {
  const rows = data.typical[label] ?? [];
  const pictures = rows.map((row) => pictureButton(row, rows, 96));
  return element(
    "figure",
    {},
    element("figcaption", {}, "Typical ", classLink(label)),
    element("div", { class: "strip" }, pictures),
  );
}

function subjects(finding, rows, among, most) {
  const count = rows.length > most + 1 ? most : rows.length;
  const rest = rows.slice(count);
  const more = button(`${number(rest.length)} more`, () => {
    const added = subjects(finding, rest, among, MORE_SHOWN).flat().filter(Boolean);
    more.replaceWith(...added);
    added[0].querySelector("button").focus();
  });
  more.className = "more";
  return [rows.slice(0, count).map((row) => subject(finding, row, among)), rest.length > 0 && more];
}

function subject(finding, row, among) {
  const { kind } = finding;
  const several = finding.rows.length > 1;
  const bytes = samples.sizes?.bytes[row];
  const tags = element("span", { class: "tags" });
  const toggles = ["keep", "drop"].map((choice) =>
    button(choice, () => decide([[sampleKey(kind, row), [choice]]]), { class: choice }),
  );
  const figure = element(
    "figure",
    { class: "subject" },
    pictureButton(row, among, 256),
    tags,
    element(
      "figcaption",
      {},
      data.pictures && element("span", { class: "path" }, element("bdi", {}, nameOf(row))),
      finding.classes.length > 1 && element("b", {}, labelText(row)),
      samples.sizes?.width[row] > 0 &&
        element("span", {}, sizeText(row), bytes > 0 && `, ${bytesText(bytes)}`),
    ),
    several && element("div", { class: "toggles screen-only" }, toggles),
  );
  return whenDecided(figure, () => {
    const decision = decisionOf(kind, row);
    const suggested = "keeper" in finding && row === keeperOf(finding);
    figure.classList.toggle("dropped", decision?.choice === "drop");
    toggles[0].setAttribute("aria-pressed", Boolean(decision) && decision.choice !== "drop");
    toggles[1].setAttribute("aria-pressed", decision?.choice === "drop");
    setChildren(
      tags,
      (kind === "leak" || isHeldOut(row)) && tag(samples.splits[samples.split[row]]),
      decisionTag(decision, kind) ?? (suggested && tag("best", "chosen")),
    );
  });
}
