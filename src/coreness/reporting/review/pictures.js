// A sample's picture: its thumbnail inside the page, or its own file where that is within reach.

import { data, element, webp } from "../pages/dom.js";
import { openStorage } from "../pages/storage.js";
import { nameOf, samples } from "./set.js";

// The user can say where the files are, if the page has no link to them or was moved.
const folderStorage = openStorage(`coreness folder ${data.decisions.key}`, 1, {
  onProblem() {},
  onChange() {},
});
export const originals = { folder: folderStorage.read() ?? "" };

export function setFolder(folder) {
  originals.folder = folder;
  folderStorage.write(folder);
}

export const hasOriginal = (row) => Boolean(data.originals?.viewable[row]);

const encodedPath = (path) => path.split("/").map(encodeURIComponent).join("/");
const fileAddress = (path) =>
  `file:///${encodedPath(path.replace(/^\/+/, "")).replace(/^(\w)%3A/, "$1:")}`;

function originalAddress(row) {
  if (!hasOriginal(row)) return null;
  const name = nameOf(row);
  if (/^(\/|\w:\/)/.test(name)) return fileAddress(name);
  if (originals.folder) return fileAddress(`${originals.folder.replaceAll("\\", "/")}/${name}`);
  return data.originals.link && data.originals.link + encodedPath(name);
}

// A frame with the whole picture in it. The file is used if the thumbnail is smaller than `side`.
// `onReduced` is called if the file can't be shown.
export function picture(row, side, onReduced = () => {}) {
  const frame = element("span", { class: "frame" });
  const thumbnail = data.pictures?.thumbnail[row] && webp(data.pictures.thumbnail[row]);
  const [width, height] = [samples.sizes?.width[row], samples.sizes?.height[row]];
  const style = `--ratio:${width / height}`;
  const reduced = () => {
    const text = element("span", { class: "note" }, data.pictures ? "no picture" : nameOf(row));
    frame.replaceChildren(thumbnail ? element("img", { alt: "", style, src: thumbnail }) : text);
    onReduced();
  };
  const src = data.pictures?.side[row] < side && originalAddress(row);
  if (!src) {
    reduced();
    return frame;
  }
  const onload = () => {
    // A file of another size is not the one that the findings are about.
    if (image.naturalWidth !== width || image.naturalHeight !== height) reduced();
    else image.style.background = "";
  };
  const image = element("img", { alt: "", style, loading: "lazy", onload, onerror: reduced, src });
  if (thumbnail) image.style.background = `url(${thumbnail}) 0 0 / 100% 100%`;
  frame.append(image);
  return frame;
}

// A picture that opens large. From there, the arrow keys go through `among`.
export function pictureButton(row, among, side = 128) {
  const onclick = () => openLarge(row, among);
  const attributes = { class: "picture", title: nameOf(row), "aria-label": nameOf(row), onclick };
  return element("button", { ...attributes, "data-row": row }, picture(row, side));
}

export function openLarge(row, among) {
  document.dispatchEvent(new CustomEvent("enlarge", { detail: { row, among } }));
}
