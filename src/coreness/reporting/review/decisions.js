// What the user has decided, with undo, kept in the browser and saved as a file.
//
// A decision is [choice, label], under a key. The key is "KIND:ROW" for a sample, where no KIND
// means every kind, and "classes:A:B" for a pair of classes, whose label is the class that stays.
// "earlier:N" takes back a decision that the run was given.

import { saveCsv } from "../pages/csv.js";
import { data } from "../pages/dom.js";
import { openStorage } from "../pages/storage.js";
import { className, isHeldOut, nameOf, samples } from "./set.js";

const STORAGE_FORMAT = 1;

export const progress = { decisions: new Map(), saved: true, problem: "", undo: [], redo: [] };
export const sampleKey = (kind, row) => `${kind}:${row}`;
export const pairKey = (finding) => `classes:${finding.classes.join(":")}`;

// For each row that was dropped or relabelled: that decision, and the kind that it was made for.
const fates = new Map();

const storage = openStorage(`coreness decisions ${data.decisions.key}`, STORAGE_FORMAT, {
  onProblem(sentence) {
    progress.problem = sentence;
  },
  onChange(stored) {
    if (!progress.problem) restore(stored); // otherwise this tab has decisions that nothing else has
  },
});

export function restoreDecisions() {
  restore(storage.read());
}

function restore(stored) {
  const decisions = new Map(stored?.decisions);
  Object.assign(progress, { decisions, saved: stored?.saved ?? true, undo: [], redo: [] });
  announce();
}

// `changes` lists [key, decision], where null takes a decision back. They are undone as one.
export function decide(wanted) {
  const changes = [...new Map(wanted)];
  const differs = ([key, decision]) => `${progress.decisions.get(key) ?? null}` !== `${decision}`;
  if (!changes.some(differs)) return;
  progress.redo = [];
  change(changes, progress.undo);
}

export function undo() {
  if (progress.undo.length) change(progress.undo.pop(), progress.redo);
}

export function redo() {
  if (progress.redo.length) change(progress.redo.pop(), progress.undo);
}

function change(changes, history) {
  history.push(changes.map(([key]) => [key, progress.decisions.get(key) ?? null]));
  for (const [key, decision] of changes) {
    progress.decisions.delete(key); // the later of two labels wins, so the order is kept
    if (decision) progress.decisions.set(key, decision);
  }
  store(false);
}

function store(saved) {
  progress.saved = saved;
  storage.write({ decisions: [...progress.decisions], saved });
  announce();
}

function announce() {
  fates.clear();
  for (const [key, [choice, label]] of progress.decisions) {
    const [kind, row] = key.split(":");
    if (kind === "classes" || kind === "earlier" || choice === "keep") continue;
    if (fates.get(Number(row))?.choice !== "drop") fates.set(Number(row), { choice, label, kind });
  }
  document.dispatchEvent(new Event("decided"));
}

// What holds for a row under one kind of finding, as the next run will read it: dropping a sample
// settles all its findings, and so does a decision that names no kind. A conflict settles a label.
export function decisionOf(kind, row) {
  const fate = fates.get(row);
  if (fate?.choice === "drop" || (fate && (kind === "label" || kind === ""))) return fate;
  const settling = kind === "label" ? [kind, "conflict"] : [kind];
  const own = settling.find((each) => progress.decisions.has(sampleKey(each, row))) ?? "";
  const decision = progress.decisions.get(sampleKey(own, row));
  return decision && { choice: decision[0], label: decision[1], kind: own };
}

export function isDecided(finding) {
  if (finding.kind === "classes") return progress.decisions.has(pairKey(finding));
  const { kind, rows } = finding;
  const left = rows.filter((row) => decisionOf(kind, row)?.choice !== "drop");
  const open = left.filter((row) => !decisionOf(kind, row));
  if (kind === "leak") return !open.length || left.every(isHeldOut) || !left.some(isHeldOut);
  return !open.length || (rows.length > 1 && left.length === 1);
}

// Each line of the file, by its columns' names, with the key that it came from.
export function decisionLines() {
  const { header, earlier, format } = data.decisions;
  const lines = earlier.map((cells, index) => {
    const line = Object.fromEntries(header.map((name, column) => [name, cells[column]]));
    return { ...line, key: `earlier:${index}`, earlier: true };
  });
  for (const [key, [decision, label]] of progress.decisions) {
    const [finding, ...places] = key.split(":");
    const [row, other] = places.map(Number);
    const line = { key, decision, finding, format };
    if (finding === "classes") {
      const [sample, into] = (label === row ? [other, row] : [row, other]).map(className);
      lines.push({ ...line, sample, label: into });
    } else if (finding !== "earlier") {
      const text = decision === "relabel" ? className(label) : "";
      lines.push({ ...line, row, sample: nameOf(row), label: text, id: samples.ids[row] });
    }
  }
  return lines.filter((line) => !(line.earlier && progress.decisions.has(line.key)));
}

export function saveDecisions() {
  const { file, header } = data.decisions;
  const rows = decisionLines().map((line) => header.map((name) => line[name]));
  saveCsv(file, header, rows);
  store(true);
}
