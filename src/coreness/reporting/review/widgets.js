// Small parts that several views use.

import { element, number, setChildren } from "../pages/dom.js";
import { addressOf, currentFilters, setFilters } from "./address.js";
import { className } from "./set.js";

export const note = (...children) => element("p", { class: "note" }, children);
export const button = (text, onclick, attributes = {}) =>
  element("button", { onclick, ...attributes }, text);
export const link = (view, filters, ...children) =>
  element("a", { href: addressOf(view, filters) }, children);
export const classLink = (label) =>
  label < 0 ? className(label) : link("class", { name: className(label) }, className(label));

export const panel = (title, ...children) =>
  element("section", { class: "panel" }, element("h2", {}, title), children);

export function table(headings, rows) {
  const cells = (tag, row) => row.map((cell) => element(tag, {}, cell));
  const head = element("thead", {}, element("tr", {}, cells("th", headings)));
  const body = rows.map((row) => element("tr", {}, cells("td", row)));
  return element("div", { class: "table" }, element("table", {}, head, element("tbody", {}, body)));
}

// The whole track stands for all, so the bar's length is the share itself.
export const shareBar = (share, tone = "") =>
  element("span", { class: `bar ${tone}` }, element("span", { style: `width:${100 * share}%` }));

export const legend = (entries) =>
  element(
    "p",
    { class: "legend note" },
    entries.map(([colour, text]) =>
      element("span", {}, element("i", { style: `background:${colour}` }), text),
    ),
  );

// Calls `listener` after each decision, for as long as `node` is on the page.
export function whenDecided(node, listener) {
  node.classList.add("live");
  node.addEventListener("refresh", listener);
  listener();
  return node;
}

// A list that is shown a page at a time. `find(filters)` gives its items, and `draw(shown, all)`
// the nodes of one page. Its fields and its page number are kept in the address.
export function pagedList(size, find, draw) {
  const body = element("div", {});
  const range = element("p", { class: "note range", role: "status" });
  const pages = element("span", { class: "note" });
  const onchange = () => turnTo(Math.trunc(Number(field.value)) || 1);
  const field = element("input", { type: "number", min: 1, "aria-label": "Page", onchange });
  const previous = button("Previous", () => turnTo(list.page - 1));
  const next = button("Next", () => turnTo(list.page + 1), { class: "next" });
  const pager = element("div", { class: "row pager screen-only" }, previous, field, pages, next);
  const node = element("div", { class: "list", tabindex: -1 }, body, pager);
  const list = { node, range, items: [], page: 1, show, refind, search, menu };

  function show(page) {
    const total = list.items.length;
    const last = Math.max(1, Math.ceil(total / size));
    list.page = Math.min(Math.max(page, 1), last);
    const start = (list.page - 1) * size;
    const shown = list.items.slice(start, start + size);
    setChildren(body, total ? draw(shown, list.items) : note("Nothing matches."));
    const part = last > 1 ? `${number(start + 1)}–${number(start + shown.length)} of ` : "";
    range.textContent = `${part}${number(total)}${part ? "" : " shown"}`;
    pages.textContent = `of ${number(last)}`;
    Object.assign(field, { value: list.page, max: last });
    [previous.disabled, next.disabled] = [list.page === 1, list.page === last];
    pager.hidden = last === 1;
    setFilters({ page: list.page > 1 ? list.page : "" });
  }

  function turnTo(page) {
    show(page);
    node.focus({ preventScroll: true });
    node.scrollIntoView();
  }

  function refind(changes) {
    setFilters(changes);
    list.items = find(currentFilters());
    show(Math.trunc(Number(currentFilters().page)) || 1);
  }

  const filterBy = (name) => (event) => refind({ [name]: event.target.value, page: "" });

  function search(placeholder) {
    const value = currentFilters().find ?? "";
    const attributes = { type: "search", placeholder, "aria-label": placeholder, value };
    const onkeydown = ({ key }) => {
      if (key === "Enter") node.focus({ preventScroll: true });
    };
    return element("input", { ...attributes, oninput: filterBy("find"), onkeydown });
  }

  function menu(name, title, options) {
    const chosen = currentFilters()[name] ?? "";
    return element(
      "select",
      { name, "aria-label": title, onchange: filterBy(name) },
      options.map(([value, text]) =>
        element("option", { value, selected: value === chosen }, text),
      ),
    );
  }

  return list;
}

export const contains = (text, part = "") => text.toLowerCase().includes(part.toLowerCase());
