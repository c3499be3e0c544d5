// The set that the page is about. A sample is a row number, and a class is a number too.

import { counted, data } from "../pages/dom.js";

export const samples = data.samples;
export const noun = data.pictures ? "image" : "sample";
export const allRows = samples.label.map((_, row) => row);
export const kinds = Object.keys(data.kinds);

export const nameOf = (row) => samples.names?.[row] ?? `sample ${row}`;
export const className = (label) => samples.classes[label] ?? "no label";
export const labelText = (row) => samples.several[row]?.join(", ") ?? className(samples.label[row]);
export const isHeldOut = (row) => samples.split[row] > 0;
export const isChosen = (row) => samples.kept[row] === 1 && !isHeldOut(row);
export const sizeText = (row) => `${samples.sizes.width[row]} × ${samples.sizes.height[row]}`;
export const countedKind = (kind, count) => counted(count, ...data.kinds[kind]);

export function neighboursOf(row) {
  const each = samples.neighbours.length / allRows.length;
  return samples.neighbours.slice(row * each, (row + 1) * each).filter((other) => other >= 0);
}

// The labels that a row might have in place of its own, the likeliest first.
export function likelyLabels(row) {
  const suggested = findingsOf.get(row)?.flatMap((finding) => finding.suggested ?? []) ?? [];
  const near = neighboursOf(row).map((other) => samples.label[other]);
  return [...suggested, ...near].filter((label) => label !== samples.label[row]);
}

// The findings that each flagged row is part of.
export const findingsOf = new Map();
for (const kind of kinds) {
  for (const finding of data.findings[kind]) {
    finding.kind = kind;
    finding.classes ??= [...new Set(finding.rows.map((row) => samples.label[row]))];
    for (const row of finding.rows) {
      if (!findingsOf.has(row)) findingsOf.set(row, []);
      findingsOf.get(row).push(finding);
    }
  }
}

export const classes = samples.classes.map((name, label) => {
  return { name, label, rows: [], training: 0, kept: 0, flagged: 0, findings: {} };
});
for (const row of allRows) {
  const own = classes[samples.label[row]];
  if (!own) continue;
  own.rows.push(row);
  own.training += samples.rank[row] >= 0;
  own.kept += isChosen(row);
  own.flagged += findingsOf.has(row);
}
for (const finding of kinds.flatMap((kind) => data.findings[kind])) {
  for (const own of finding.classes.map((label) => classes[label])) {
    if (own) own.findings[finding.kind] = (own.findings[finding.kind] ?? 0) + 1;
  }
}
for (const [label, scored, recalls] of data.recalls?.classes ?? []) {
  Object.assign(classes[label], { scored, recalls });
}

export const classNamed = (name) => classes.find((own) => own.name === name);
export const trouble = (own) => own.flagged / own.rows.length;
