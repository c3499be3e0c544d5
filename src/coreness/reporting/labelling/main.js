// The labelling page: one image at a time, answered by keyboard, mouse or touch.

import { $, counted, data, element, number, setChildren, webp } from "../pages/dom.js";
import {
  answerTo,
  canUndo,
  giveAnswer,
  givenHere,
  isSaved,
  openAnswers,
  saveAnswers,
  undoAnswer,
} from "./answers.js";
import { choicesFor, digitsChoose } from "./choices.js";

const { items } = data;
const field = $("name");
let current = 0;
let offered = { choices: [], marked: -1 };

function goTo(place) {
  current = Math.min(Math.max(place, 0), items.length - 1);
  const item = items[current];
  $("picture").src = webp(item.picture);
  // The page also works without the folder of images beside it, which only makes it sharper.
  const whole = element("img", { src: item.file });
  whole.onload = () => {
    if (items[current] === item) $("picture").src = item.file;
  };
  $("path").textContent = item.row.path;
  if (item.file) $("path").href = item.file;
  else $("path").removeAttribute("href");
  $("doubt").textContent = item.doubt ?? "";
  field.value = "";
  drawAll();
}

function nextOpen(from) {
  const isOpen = (item) => !answerTo(item);
  const later = items.findIndex((item, place) => place >= from && isOpen(item));
  return later >= 0 ? later : items.findIndex(isOpen);
}

function answer(label) {
  giveAnswer(items[current], label);
  const next = nextOpen(current + 1);
  goTo(next < 0 ? current : next);
}

function undo() {
  if (canUndo()) goTo(items.indexOf(undoAnswer()));
}

function save() {
  saveAnswers();
  drawProgress();
}

function drawAll() {
  drawProgress();
  drawChoices();
  items.forEach((item, place) => {
    const row = answerTo(item);
    const text = row ? row.label || "(skipped)" : item.doubt ? "look again" : `${place + 1}`;
    const cell = $("strip").children[place];
    if (cell.lastChild.data !== text) cell.lastChild.data = text;
    cell.classList.toggle("open", !row);
    cell.ariaCurrent = `${place === current}`;
  });
}

function drawProgress() {
  const done = items.filter(answerTo).length;
  const others = givenHere().length - done;
  const notices = [
    done === items.length &&
      `Every image has an answer. ${isSaved() ? "Pass" : "Save, and pass"} the downloaded ` +
        `${data.file} to the next round with --labels. It holds all earlier answers too.`,
    others > 0 &&
      `This browser also has ${counted(others, "answer")} from an earlier page in this folder, ` +
        "and saves all together.",
  ];
  $("notice").textContent = notices.filter(Boolean).join(" ");
  $("count").textContent = `${number(done)} of ${counted(items.length, "image")} answered`;
  Object.assign($("progress"), { max: items.length, value: done });
  $("unsaved").textContent = isSaved() ? "" : "Not yet in a file";
  $("undo").disabled = !canUndo();
}

function drawChoices() {
  offered = choicesFor(items[current], field.value);
  const answered = answerTo(items[current])?.label;
  const rows = offered.choices.map(({ name, key, chance, isNew }, place) =>
    element(
      "div",
      { class: "choice", id: `choice-${place}`, role: "option", onclick: () => answer(name) },
      element("kbd", {}, key),
      element("bdi", {}, name),
      isNew && element("span", { class: "note" }, "new class ", element("kbd", {}, "Shift Enter")),
      name === answered && element("span", { class: "note" }, "your answer"),
      chance >= 0.01 &&
        element("span", { class: "note" }, `${Math.min(99, Math.round(100 * chance))}%`),
    ),
  );
  setChildren($("choices"), rows).scrollTop = 0;
  field.placeholder = rows.length ? "Find a class, or name a new one" : "Name this image's class";
  mark(offered.marked);
}

function mark(place) {
  offered.marked = place;
  for (const row of $("choices").children) row.ariaSelected = `${row.id === `choice-${place}`}`;
  field.setAttribute("aria-activedescendant", place < 0 ? "" : `choice-${place}`);
  if (place > 0) $(`choice-${place}`).scrollIntoView({ block: "nearest" });
}

// What a key does, or undefined if it is left to the browser.
function actionOf({ key, ctrlKey, metaKey, altKey, shiftKey, repeat, target }) {
  const { choices, marked } = offered;
  // A key that is held down must not answer image after image.
  const take = (label) => () => label === undefined || repeat || answer(label);
  if (ctrlKey || metaKey) return { s: save, z: field.value || shiftKey ? undefined : undo }[key];
  if (altKey) return undefined;
  if (key === "Enter") {
    if (target.matches("button, a")) return undefined;
    return take(((shiftKey && choices.find((own) => own.isNew)) || choices[marked])?.name);
  }
  if (key === "ArrowDown") return () => mark(Math.min(marked + 1, choices.length - 1));
  if (key === "ArrowUp") return () => mark(Math.max(marked - 1, Math.min(marked, 0)));
  if (key === "Escape") return () => goTo(current);
  if (field.value) return undefined;
  if (/^[1-9]$/.test(key) && digitsChoose()) {
    return take(choices.find((own) => own.key === key)?.name);
  }
  const moves = { ArrowLeft: () => goTo(current - 1), ArrowRight: () => goTo(current + 1) };
  return key === "-" ? take("") : moves[key];
}

function onKey(event) {
  if (event.isComposing) return;
  const action = actionOf(event);
  const types = /^\S$/u.test(event.key) && !event.ctrlKey && !event.metaKey;
  if (action) event.preventDefault();
  if (action || types) field.focus({ preventScroll: true });
  action?.();
}

// After a click the keys must go on working, but a phone's keyboard must not spring up.
function focusField() {
  if (matchMedia("(not (pointer: coarse))").matches) field.focus({ preventScroll: true });
}

function start() {
  $("title").textContent = document.title;
  setChildren(
    $("summary"),
    data.summary.map((line) => element("p", {}, line)),
  );
  const visit = (place) => () => {
    goTo(place);
    scrollTo(0, 0);
  };
  const cells = items.map((item, place) =>
    element(
      "button",
      { type: "button", tabindex: -1, title: item.row.path, onclick: visit(place) },
      element("img", { loading: "lazy", src: webp(item.picture), alt: "" }),
      "",
    ),
  );
  setChildren($("strip"), cells);
  openAnswers((problem) => {
    $("problem").textContent = problem && `${problem} Save before you leave this page.`;
  }, drawAll);

  $("save").onclick = save;
  $("skip").onclick = () => answer("");
  $("undo").onclick = undo;
  $("back").onclick = () => goTo(current - 1);
  $("forward").onclick = () => goTo(current + 1);
  field.oninput = drawChoices;
  addEventListener("keydown", onKey);
  addEventListener("click", (event) => event.target.closest("figcaption, footer") || focusField());
  addEventListener("beforeunload", (event) => {
    if ($("problem").textContent && !isSaved()) event.preventDefault();
  });
  goTo(nextOpen(0));
  focusField();
}

start();
