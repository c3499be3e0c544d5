// The answers given on this page. The browser keeps them, and they are saved with all earlier ones.

import { saveCsv } from "../pages/csv.js";
import { data } from "../pages/dom.js";
import { openStorage } from "../pages/storage.js";

const earlierIds = new Set(data.earlier.map((row) => row.id));
const undoable = [];
let storage;
// `given` has a row of answers.csv for each image's id, with the round of the page that made it.
let kept = { given: {}, saved: true };

export function openAnswers(onProblem, onChange) {
  storage = openStorage(`coreness-label ${data.key}`, data.format, {
    onProblem,
    onChange: (value) => {
      kept = value ?? kept;
      onChange();
    },
  });
  kept = storage.read() ?? kept;
}

// An earlier round may have had its page in this folder. What was passed on from it is done with.
const stillCounts = (row) => row.page >= data.round || !earlierIds.has(row.id);

export const givenHere = () => Object.values(kept.given).filter(stillCounts);

export function answerTo(item) {
  const row = kept.given[item.row.id];
  return row && stillCounts(row) ? row : undefined;
}

export const isSaved = () => kept.saved;

// An empty label skips the image.
export function giveAnswer(item, label) {
  undoable.push([item, kept.given[item.row.id]]);
  const marks = { skipped: label ? "" : "yes", confirmed: item.doubt ? "yes" : "" };
  keep(item, { ...item.row, ...marks, label, page: data.round });
}

export const canUndo = () => undoable.length > 0;

// Returns the item whose answer was taken back.
export function undoAnswer() {
  const [item, row] = undoable.pop();
  keep(item, row);
  return item;
}

function keep(item, row) {
  if (row) kept.given[item.row.id] = row;
  else delete kept.given[item.row.id];
  kept.saved = false;
  storage.write(kept);
}

export function saveAnswers() {
  const given = givenHere();
  const replaced = new Set(given.map((row) => row.id));
  const open = data.items.filter((item) => !item.doubt).map((item) => item.row);
  const others = (rows) => rows.filter((row) => !replaced.has(row.id));
  const rows = [...others(data.earlier), ...given, ...others(open)];
  const cells = rows.map((row) => data.columns.map((column) => row[column]));
  saveCsv(data.file, data.columns, cells);
  kept.saved = true;
  storage.write(kept);
}
