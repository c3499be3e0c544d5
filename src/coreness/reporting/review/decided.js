// Every line that decisions.csv will hold, each of which can be taken back.

import { data, element } from "../pages/dom.js";
import { decide, decisionLines } from "./decisions.js";
import { pictureButton } from "./pictures.js";
import { tag } from "./tiles.js";
import { button, contains, note, pagedList, table, whenDecided } from "./widgets.js";
import { KIND_WORDS } from "./words.js";

const LINES_ON_A_PAGE = 100;

function lineCells({ key, earlier, row, sample, decision, label, finding }) {
  const ofClasses = { keep: `keep apart from ${label}`, relabel: `merge into ${label}` };
  const words = finding === "classes" ? ofClasses : { relabel: `relabel as ${label}` };
  const face = data.pictures && row !== undefined && pictureButton(row, [row], 32);
  const takeBack = (event) => {
    event.target.closest(".list").focus({ preventScroll: true });
    decide([[key, earlier ? ["withdrawn"] : null]]);
  };
  return [
    element("span", { class: "named" }, face, sample),
    tag(words[decision] ?? decision, `decision ${decision}`),
    [KIND_WORDS[finding]?.[0] ?? "Any", earlier && " (applied to this run)"],
    button("Take back", takeBack, { class: "screen-only" }),
  ];
}

export function decisionsView() {
  const find = (filters) =>
    decisionLines()
      .reverse()
      .filter((line) => contains(line.sample, filters.find));
  const list = pagedList(LINES_ON_A_PAGE, find, (shown) =>
    element(
      "div",
      { class: "panel" },
      table(["Name", "Decision", "Finding", ""], shown.map(lineCells)),
    ),
  );
  const nodes = [
    element(
      "p",
      {},
      "Save the decisions, and run the command again with ",
      element("code", {}, `--decisions ${data.decisions.file}`),
      ". Your own files are never changed.",
    ),
    note("Until then, the counts on this page are those of the run that made it."),
    element("div", { class: "row filters" }, list.search("Find a name"), list.range),
    whenDecided(list.node, () => list.refind({})),
  ];
  return { nodes };
}
