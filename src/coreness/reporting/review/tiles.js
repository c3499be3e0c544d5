// A picture with a few words under it, and the tags that say what is known of its sample.

import { element, setChildren } from "../pages/dom.js";
import { decisionOf } from "./decisions.js";
import { pictureButton } from "./pictures.js";
import { className, findingsOf, isChosen, isHeldOut, samples } from "./set.js";
import { whenDecided } from "./widgets.js";
import { KIND_WORDS } from "./words.js";

export const tag = (text, tone = "") => element("span", { class: `tag ${tone}` }, text);

// `kind` is the kind of finding that the tag is shown under.
export function decisionTag(decision, kind) {
  if (!decision) return null;
  const { choice, label, kind: madeFor } = decision;
  const text = choice === "relabel" ? `relabel as ${className(label)}` : choice;
  const elsewhere = kind && madeFor && madeFor !== kind ? ` (${KIND_WORDS[madeFor][0]})` : "";
  return tag(text + elsewhere, `decision ${choice}`);
}

export function tile(row, among, caption) {
  const tags = element("span", { class: "tags" });
  const flags = new Set(findingsOf.get(row)?.map(({ kind }) => KIND_WORDS[kind][1]));
  const figure = element(
    "figure",
    { class: isChosen(row) ? "tile kept" : "tile" },
    pictureButton(row, among),
    tags,
    element("figcaption", {}, caption),
  );
  return whenDecided(figure, () =>
    setChildren(
      tags,
      isChosen(row) && tag("✓", "chosen"),
      isHeldOut(row) && tag(samples.splits[samples.split[row]]),
      decisionTag(decisionOf("", row)) ?? [...flags].map((flag) => tag(flag, "flag")),
    ),
  );
}
