// One sample, large, with all that is known of it.

import { $, data, element, isTyping, number, setChildren } from "../pages/dom.js";
import { currentFilters, currentView } from "./address.js";
import { headline } from "./cards.js";
import { labelled } from "./choices.js";
import { chooseClass } from "./chooser.js";
import { decide, decisionOf, progress, sampleKey } from "./decisions.js";
import { hasOriginal, originals, picture, setFolder } from "./pictures.js";
import {
  classes,
  findingsOf,
  isHeldOut,
  kinds,
  labelText,
  likelyLabels,
  nameOf,
  neighboursOf,
  samples,
  sizeText,
} from "./set.js";
import { decisionTag, tile } from "./tiles.js";
import { button, classLink, link, note, whenDecided } from "./widgets.js";
import { bytesText, CORENESS } from "./words.js";

export function showLarge({ row, among }) {
  const dialog = $("viewer");
  const place = among.indexOf(row);
  const step = (by) => () => {
    if (among[place + by] !== undefined) showLarge({ row: among[place + by], among });
  };
  const actions = { ArrowLeft: step(-1), ArrowRight: step(1), ...sampleActions(row) };
  const bar = element(
    "div",
    { class: "row screen-only" },
    button("←", step(-1), { "aria-label": "Previous", disabled: place === 0 }),
    button("→", step(1), { "aria-label": "Next", disabled: place === among.length - 1 }),
    element("span", { class: "note grow" }, `${number(place + 1)} of ${number(among.length)}`),
    button("Close", () => dialog.close()),
  );
  const remark = element("div", { class: "remark" });
  const large = data.pictures && picture(row, Infinity, () => explainReduced(remark, row, among));
  const near = neighboursOf(row);
  const about = element(
    "div",
    { class: "about" },
    element("h2", { id: "viewer-name" }, nameOf(row)),
    facts(row),
    decisionRow(row, actions),
    remark,
    near.length > 0 && element("h3", {}, "Nearest neighbours"),
    element(
      "div",
      { class: "tiles" },
      near.map((other) => tile(other, [row, ...near], labelText(other))),
    ),
  );
  setChildren(dialog, bar, large, about).classList.toggle("bare", !large);
  dialog.onkeydown = (event) => {
    const action = actions[event.key];
    if (!action || isTyping(event) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };
  if (!dialog.open) dialog.showModal();
  dialog.focus();
}

function facts(row) {
  const own = classes[samples.label[row]];
  const bytes = samples.sizes?.bytes[row];
  const found = findingsOf.get(row)?.map((finding) => {
    const { kind } = finding;
    return element("p", {}, link("findings", { kind, row }, headline(finding)));
  });
  const pairs = {
    Label: samples.several[row] ? labelText(row) : classLink(samples.label[row]),
    Split: isHeldOut(row) && samples.splits[samples.split[row]],
    Group: samples.groups?.[row],
    Size: samples.sizes?.width[row] && `${sizeText(row)}${bytes ? `, ${bytesText(bytes)}` : ""}`,
    Kept: `${samples.kept[row] ? "Yes" : "No"}: ${samples.reasons[samples.reason[row]]}`,
    Findings: found,
    Coreness: samples.rank[row] >= 0 && [
      `${samples.coreness[row]}, rank ${number(samples.rank[row] + 1)} of ${number(own.training)}`,
      note(CORENESS),
    ],
  };
  const known = Object.entries(pairs).filter(([, value]) => value);
  return element(
    "dl",
    {},
    known.map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
  );
}

// While findings are reviewed, keeping a sample answers that kind of finding alone, so that keeping
// its label never approves its leak. Anywhere else it answers every kind, which is "".
function kindInReview(row) {
  const kind = currentView() === "findings" && currentFilters().kind;
  return findingsOf.get(row)?.some((finding) => finding.kind === kind) ? kind : "";
}

function sampleActions(row) {
  const keys = ["", ...kinds, "label"].map((kind) => sampleKey(kind, row));
  const cleared = (own) => own.map((key) => [key, null]);
  const set = (kind, decision) => {
    const drops = keys.filter((key) => progress.decisions.get(key)?.[0] === "drop");
    decide([...cleared(kind ? drops : keys), [sampleKey(kind, row), decision]]);
  };
  return {
    k: () => set(kindInReview(row), ["keep"]),
    d: () => set(kindInReview(row), ["drop"]),
    r: () => chooseClass(likelyLabels(row), (label) => set("label", labelled(row, label))),
    c: () => decide(cleared(keys)),
  };
}

function decisionRow(row, actions) {
  const state = element("span", {});
  const texts = { k: "Keep", d: "Drop", r: "Relabel…", c: "Clear" };
  const buttons = Object.entries(texts).map(([key, text]) =>
    button(text, actions[key], { class: "screen-only", "data-key": key, title: key.toUpperCase() }),
  );
  const node = element("div", { class: "row" }, buttons, state);
  const decision = () => decisionOf("", row) ?? decisionOf(kindInReview(row), row);
  return whenDecided(node, () => setChildren(state, decisionTag(decision())));
}

function explainReduced(remark, row, among) {
  const side = data.pictures.side[row];
  const full = Math.max(samples.sizes.width[row], samples.sizes.height[row]);
  if (side >= full) return;
  const onchange = (event) => {
    setFolder(event.target.value.trim());
    showLarge({ row, among });
  };
  const field = element("input", { value: originals.folder, onchange });
  const ask = ["To see the original, give the full path of the set's folder: ", field];
  setChildren(
    remark,
    note(side ? `Reduced to ${side} pixels.` : "The page had no room for this picture."),
    hasOriginal(row) && element("label", { class: "note screen-only" }, ask),
  );
}
