// Every sample of the set or of one class, a page at a time.

import { element } from "../pages/dom.js";
import {
  allRows,
  findingsOf,
  isChosen,
  isHeldOut,
  labelText,
  nameOf,
  noun,
  samples,
} from "./set.js";
import { tile } from "./tiles.js";
import { contains, note, pagedList } from "./widgets.js";

const TILES_ON_A_PAGE = 120;

const PARTS = [
  ["", "All", () => true],
  ["kept", "Kept for training", isChosen],
  ["left", "Not kept", (row) => !samples.kept[row]],
  ["held", "Held out", isHeldOut],
  ["flagged", "With a finding", (row) => findingsOf.has(row)],
  ...samples.reasons.map((reason) => [
    `why ${reason}`,
    `Why: ${reason}`,
    (row) => samples.reasons[samples.reason[row]] === reason,
  ]),
];

export function gallery(rows, captionOf) {
  const find = (filters) => {
    const [, , belongs] = PARTS.find(([name]) => name === filters.show) ?? PARTS[0];
    const part = rows.filter(belongs);
    return filters.find ? part.filter((row) => contains(nameOf(row), filters.find)) : part;
  };
  const draw = (shown, all) =>
    element(
      "div",
      { class: "tiles gallery" },
      shown.map((row) => tile(row, all, captionOf(row))),
    );
  const list = pagedList(TILES_ON_A_PAGE, find, draw);
  const parts = PARTS.filter(([, , belongs]) => rows.some(belongs));
  const fields = [list.search("Find a name"), list.menu("show", "Show", parts), list.range];
  list.refind({});
  return [element("div", { class: "row filters" }, fields), list.node];
}

export function samplesView() {
  const meaning = note(`✓ marks the ${noun}s that were kept for training.`);
  return { nodes: [meaning, gallery(allRows, labelText)] };
}
