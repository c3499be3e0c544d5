// What can be decided about a finding, and the decisions that each choice makes.

import { decisionOf, pairKey, sampleKey } from "./decisions.js";
import { className, isHeldOut, samples } from "./set.js";

const KEEP = ["keep"];
const DROP = ["drop"];

export const labelled = (row, label) => (samples.label[row] === label ? KEEP : ["relabel", label]);

const forRows = (finding, decisionFor) =>
  finding.rows.map((row) => [sampleKey(finding.kind, row), decisionFor(row)]);

// The suggested copy, unless it was dropped for another finding, which would leave none.
export function keeperOf(finding) {
  const isLeft = (row) => {
    const decision = decisionOf(finding.kind, row);
    return decision?.choice !== "drop" || decision.kind === finding.kind;
  };
  return [finding.keeper, ...finding.rows].find(isLeft) ?? finding.keeper;
}

function keepOne(finding, label) {
  const keeper = keeperOf(finding);
  const kept = labelled(keeper, label ?? samples.label[keeper]);
  return forRows(finding, (row) => (row === keeper ? kept : DROP));
}

const keepAll = (finding) => forRows(finding, () => KEEP);
const dropAll = (finding) => forRows(finding, () => DROP);
const relabelAll = (finding, label) => forRows(finding, (row) => labelled(row, label));
const dropSide = (heldOut) => (finding) =>
  forRows(finding, (row) => (isHeldOut(row) === heldOut ? DROP : KEEP));
const mergeInto = (side) => (finding) => [[pairKey(finding), ["relabel", finding.classes[side]]]];
const mergeText = (side) => (finding) => `Merge into ${className(finding.classes[side])}`;

// `key` picks a choice from the keyboard, and "r" asks for a label. `textFor` words it for one
// finding, and `text` for many.
const choice = (key, text, changes, textFor = () => text) => ({ key, text, changes, textFor });

const FLAWED = [
  choice("d", "Drop", dropAll),
  choice("k", "Keep", keepAll),
  choice("r", "Relabel…", relabelAll),
];
const COPIES = [
  choice("k", "Keep all", keepAll),
  choice("d", "Drop all", dropAll),
  choice("r", "Relabel…", keepOne),
];
const keepOneText = (finding) => `Keep one as ${className(samples.label[keeperOf(finding)])}`;

// The first choice of each kind is the suggested one, and "a" accepts it.
export const CHOICES = {
  leak: [
    choice("d", "Drop from training", dropSide(false)),
    choice("h", "Drop from held-out", dropSide(true)),
    choice("k", "Keep all", keepAll),
  ],
  conflict: [choice("a", "Keep best", keepOne, keepOneText), ...COPIES],
  duplicate: [choice("a", "Keep best", keepOne), ...COPIES],
  label: [
    choice(
      "a",
      "Relabel as suggested",
      (finding) => relabelAll(finding, finding.suggested),
      () => "Relabel",
    ),
    choice("k", "Keep", keepAll),
    choice("d", "Drop", dropAll),
    choice("r", "Other…", relabelAll),
  ],
  outlier: FLAWED,
  quality: FLAWED,
  classes: [
    choice("a", "Merge into the larger", mergeInto(1), mergeText(1)),
    choice("m", "Merge into the smaller", mergeInto(0), mergeText(0)),
    choice("k", "Keep apart", (finding) => [[pairKey(finding), KEEP]]),
  ],
  unreadable: [choice("d", "Drop", dropAll)],
};

export const CLEAR = choice("c", "Clear", (finding) =>
  finding.kind === "classes" ? [[pairKey(finding), null]] : forRows(finding, () => null),
);

export function choiceByKey(kind, key) {
  return key === "a" ? CHOICES[kind][0] : [...CHOICES[kind], CLEAR].find((own) => own.key === key);
}
