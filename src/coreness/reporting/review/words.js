// What the page calls things.

import { noun } from "./set.js";

// For each kind of finding: a short name, what a flagged sample is called, and what it means.
export const KIND_WORDS = {
  leak: ["Leaks", "leak", `Held-out ${noun}s that training has seen inflate accuracy.`],
  conflict: ["Conflicts", "conflict", "At most one of the labels can be right."],
  duplicate: ["Duplicates", "duplicate", "Copies of one another. One of each is enough."],
  label: ["Labels", "label?", `These ${noun}s look like another class.`],
  outlier: ["Outliers", "outlier", `These ${noun}s look like no class.`],
  quality: ["Quality", "quality", "There is little to see in these images."],
  classes: ["Alike classes", "", "The features can hardly tell these classes apart."],
  unreadable: ["Unreadable", "unreadable", "These files can't be opened, and were left out."],
};

export const CORENESS =
  `Coreness says how typical ${noun === "image" ? "an" : "a"} ${noun} is of its class. ` +
  `Link the ${noun}s that look alike: coreness k means that it lies in a group where each has ` +
  "at least k links to the others.";

// A share is never rounded to all or to none.
export function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share < 1 && share > 0.999) return ">99.9%";
  return `${Number((100 * share).toFixed(share < 0.1 || share > 0.99 ? 1 : 0))}%`;
}

export function bytesText(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1000).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
