// One finding: its evidence side by side, and its choices.

import { data, element, number, setChildren } from "../pages/dom.js";
import { CHOICES, CLEAR, keeperOf } from "./choices.js";
import { decide, decisionOf, isDecided, pairKey, progress, sampleKey } from "./decisions.js";
import { pictureButton } from "./pictures.js";
import { className, isHeldOut, labelText, nameOf, samples, sizeText } from "./set.js";
import { decisionTag, tag } from "./tiles.js";
import { button, classLink, whenDecided } from "./widgets.js";
import { bytesText, percent } from "./words.js";

const FIRST_SHOWN = 4;
const MORE_SHOWN = 100;

// `choose(choice)` decides this finding, and `box` is the checkbox that selects it.
export function findingCard(finding, choose, box) {
  const buttons = [...CHOICES[finding.kind], CLEAR].map((choice, place) =>
    button("", () => choose(choice), {
      class: place === 0 && "suggested",
      "data-key": choice.key,
      title: choice.key.toUpperCase(),
    }),
  );
  const state = element("span", {});
  const card = element(
    "article",
    { class: "card", tabindex: -1 },
    element("div", { class: "heading" }, box, element("h3", {}, headline(finding)), state),
    evidence(finding),
    element("div", { class: "row choices screen-only" }, buttons),
  );
  return whenDecided(card, () => {
    [...CHOICES[finding.kind], CLEAR].forEach((choice, place) => {
      buttons[place].textContent = choice.textFor(finding);
    });
    buttons.at(-1).hidden = !CLEAR.changes(finding).some(([key]) => progress.decisions.has(key));
    card.classList.toggle("decided", isDecided(finding));
    setChildren(state, finding.kind === "classes" && pairTag(finding));
  });
}

function headline(finding) {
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
    const votes = `${percent(finding.votes)} of neighbours agree`;
    const doubt = finding.doubt === null ? "" : `doubt ${twoPlaces(finding.doubt)}, `;
    return [`${names} → ${className(finding.suggested)}?`, faint(doubt + votes)];
  }
  if (kind === "classes") return [names, faint(`likeness ${twoPlaces(finding.score)}`)];
  return kind === "outlier" ? [names, faint(`score ${finding.score.toFixed(2)}`)] : finding.cause;
}

// Rounded down, so that 1.00 means all the way.
const twoPlaces = (value) => (Math.floor(100 * value + 1e-6) / 100).toFixed(2);

function pairTag(finding) {
  const [choice, label] = progress.decisions.get(pairKey(finding)) ?? [];
  const text = choice === "keep" ? "keep apart" : `merge into ${className(label)}`;
  return choice && tag(text, `decision ${choice}`);
}

function evidence(finding) {
  const { kind, rows } = finding;
  const [given] = finding.classes;
  const compared = {
    label: [given, finding.suggested],
    outlier: [given],
    classes: finding.classes,
  };
  const strips = (compared[kind] ?? []).map(typicalStrip);
  const sides =
    kind === "leak" ? [rows.filter((row) => !isHeldOut(row)), rows.filter(isHeldOut)] : [];
  if ("keeper" in finding)
    sides.push([finding.keeper, ...rows.filter((r) => r !== finding.keeper)]);
  const among = sides.length
    ? sides.flat()
    : [...rows, ...(compared[kind] ?? []).flatMap(typicalOf)];
  return element(
    "div",
    { class: "evidence" },
    (sides.length ? sides : [rows]).map((side) => subjects(finding, side, among)),
    data.pictures && strips.length > 0 && element("div", { class: "typical" }, strips),
  );
}

const typicalOf = (label) => data.typical[label] ?? [];

function typicalStrip(label) {
  const pictures = typicalOf(label).map((row) => pictureButton(row, typicalOf(label), 96));
  return element(
    "figure",
    {},
    element("figcaption", {}, "Typical ", classLink(label)),
    element("div", { class: "strip" }, pictures),
  );
}

function subjects(finding, rows, among, count = FIRST_SHOWN) {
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
      decisionTag(decision, kind) ?? (suggested && tag("suggested", "chosen")),
    );
  });
}
