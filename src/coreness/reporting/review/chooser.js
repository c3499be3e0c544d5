// A dialog that finds a class by a part of its name.

import { $, element, setChildren } from "../pages/dom.js";
import { classes } from "./set.js";

const MOST_OFFERED = 50;

// Calls `chosen` with the class, unless the user cancels. The `likely` classes are offered first.
export function chooseClass(likely, chosen) {
  const [dialog, field, list] = ["chooser", "chooser-text", "chooser-list"].map($);
  const offer = () => {
    const text = field.value.trim().toLowerCase();
    const closeness = ({ name, label }) =>
      4 * (name.toLowerCase() === text) +
      2 * name.toLowerCase().startsWith(text) +
      (likely.includes(label) ? 1 / (1 + likely.indexOf(label)) : 0);
    const found = classes.filter((own) => own.name.toLowerCase().includes(text));
    found.sort((a, b) => closeness(b) - closeness(a));
    const buttons = found.slice(0, MOST_OFFERED).map(({ name, label }) => {
      const onclick = () => {
        dialog.close();
        chosen(label);
      };
      return element("button", { onclick }, name);
    });
    setChildren(list, found.length ? buttons : element("p", { class: "note" }, "No such class."));
  };
  dialog.onkeydown = (event) => {
    const stops = [field, ...list.querySelectorAll("button")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[stops.indexOf(event.target) + step]?.focus();
    else if (event.key === "Enter" && event.target === field) stops[1]?.click();
    else return;
    event.preventDefault();
  };
  field.value = "";
  field.oninput = offer;
  offer();
  dialog.showModal();
}
