// The first view: what was kept, what needs attention, and the evidence.

import { counted, data, element, number } from "../pages/dom.js";
import { addressOf } from "./address.js";
import { budgetCurve } from "./charts.js";
import { byTrouble, classTable } from "./classes.js";
import { openCount } from "./findings.js";
import { setMap } from "./map.js";
import { picture } from "./pictures.js";
import { allRows, classes, countedKind, isChosen, kinds, noun, samples } from "./set.js";
import { classLink, link, note, panel, shareBar, table, whenDecided } from "./widgets.js";
import { capital, KIND_WORDS, percent } from "./words.js";

const WORST_CLASSES = 5;
const WORST_RECALLS = 10;
const PREVIEWS = 4;

const paragraphs = (lines) =>
  lines.map((line) => element("p", { class: line.startsWith(" ") && "detail" }, line));

export function overviewView() {
  const total = classes.reduce((sum, own) => sum + own.training, 0);
  const kept = allRows.filter(isChosen).length;
  const share = `${number(kept)} of ${counted(total, `training ${noun}`)} (${percent(kept / total)})`;
  const troubled = classes.filter((own) => own.flagged).sort(byTrouble);
  const { search, verdict, recalls } = data;
  const panels = [
    attention(),
    panel("Map", setMap({})),
    panel("What was kept, and why", reasonTable()),
    search &&
      panel(
        `A budget of ${counted(kept, noun)}`,
        paragraphs(search.sentences),
        search.curve.length > 0 && budgetCurve(search, total),
      ),
    verdict.length > 0 && panel("Accuracy", paragraphs(verdict)),
    recalls && panel("Classes with the worst recall", recallTable()),
  ];
  const nodes = [
    element("p", { class: "headline" }, data.audit ? `Cleaning keeps ${share}.` : `Kept ${share}.`),
    element("div", { class: "panels" }, panels),
    troubled.length > 0 &&
      panel(
        "Classes with the most trouble",
        element("div", { class: "classes" }, classTable(troubled.slice(0, WORST_CLASSES))),
        element("p", { class: "screen-only" }, link("classes", {}, "All classes")),
      ),
    data.about.map((line) => note(line)),
  ];
  return { nodes };
}

function attention() {
  const absent = kinds.filter((kind) => !data.findings[kind].length);
  const unchecked = Object.keys(KIND_WORDS).filter((kind) => !kinds.includes(kind));
  const listed = (start, own) =>
    own.length > 0 &&
    `${start}: ${own.map((kind) => KIND_WORDS[kind][0].toLowerCase()).join(", ")}. `;
  return panel(
    absent.length < kinds.length ? "Needs attention" : "Nothing needs attention",
    kinds.filter((kind) => !absent.includes(kind)).map(attentionLine),
    note(listed("None found", absent), listed("Not checked", unchecked)),
  );
}

function attentionLine(kind) {
  const findings = data.findings[kind];
  const first = findings.slice(0, PREVIEWS);
  const rows = first.flatMap((own) =>
    own.rows.length ? own.rows.slice(0, 2) : own.classes.map((label) => data.typical[label][0]),
  );
  const shown = data.pictures && kind !== "unreadable" ? rows.slice(0, PREVIEWS) : [];
  const state = note();
  const line = element(
    "a",
    { class: "attention", href: addressOf("findings", { kind }) },
    element("div", { class: "grow" }, element("b", {}, countedKind(kind, findings.length)), state),
    shown.map((row) => picture(row, 48)),
  );
  return whenDecided(line, () => {
    const decided = findings.length - openCount(kind);
    const all = decided === findings.length;
    state.textContent = decided ? `${all ? "All" : number(decided)} decided.` : KIND_WORDS[kind][2];
    line.classList.toggle("done", all);
  });
}

function reasonTable() {
  const counts = samples.reasons.map((reason) => ({ reason, all: 0, kept: 0 }));
  for (const row of allRows) {
    counts[samples.reason[row]].all += 1;
    counts[samples.reason[row]].kept += samples.kept[row];
  }
  counts.sort((a, b) => (b.kept > 0) - (a.kept > 0) || b.all - a.all);
  const rows = counts.map(({ reason, all, kept }) => [
    link("samples", { show: `why ${reason}` }, capital(reason)),
    kept === all ? "yes" : kept ? `${number(kept)} of them` : "no",
    [number(all), shareBar(all / allRows.length, kept ? "" : "faint")],
  ]);
  return table(["Why", "Kept", `Of ${number(allRows.length)} ${noun}s`], rows);
}

function recallTable() {
  const rows = data.recalls.classes
    .slice(0, WORST_RECALLS)
    .map(([label, scored, recalls]) => [
      classLink(label),
      number(scored),
      ...recalls.map((recall) => percent(recall / 100)),
    ]);
  return element(
    "div",
    { id: "recalls" },
    table(["Class", "Scored", ...data.recalls.trainedOn.map(capital)], rows),
    note(`Recall is the share of a class's held-out ${noun}s that are labelled correctly.`),
  );
}
