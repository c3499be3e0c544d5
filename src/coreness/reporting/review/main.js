// Shows the view that the address names, and runs the bar at the foot of the page.

import { $, counted, data, isTyping, number, setChildren } from "../pages/dom.js";
import { currentView } from "./address.js";
import { classesView, classView } from "./classes.js";
import { decisionsView } from "./decided.js";
import { progress, redo, restoreDecisions, saveDecisions, undo } from "./decisions.js";
import { findingsView } from "./findings.js";
import { samplesView } from "./gallery.js";
import { mapView } from "./map.js";
import { overviewView } from "./overview.js";
import { allRows, classes, isHeldOut, noun } from "./set.js";
import { showLarge } from "./viewer.js";
import { link } from "./widgets.js";
import { capital } from "./words.js";

// Each has its tab's text, and gives {nodes, onKey, under}, where `under` names another view's tab.
const VIEWS = new Map([
  ["overview", ["Overview", overviewView]],
  ["findings", ["Findings", findingsView]],
  ["classes", ["Classes", classesView]],
  ["class", [null, classView]],
  ["samples", [`${capital(noun)}s`, samplesView]],
  ["map", ["Map", mapView]],
  ["decisions", ["Decisions", decisionsView]],
]);
let shownView;

function showView() {
  const name = VIEWS.has(currentView()) ? currentView() : "overview";
  $("viewer").close();
  shownView = VIEWS.get(name)[1]();
  setChildren($("view"), shownView.nodes);
  for (const tab of $("views").children) {
    tab.setAttribute("aria-current", tab.hash === `#${shownView.under ?? name}` && "page");
  }
}

function showProgress() {
  const { decisions, saved, problem } = progress;
  const { earlier } = data.decisions;
  const made = counted(decisions.size, "decision");
  let status = saved
    ? `${made} saved. Pass the new file to --decisions.`
    : `${made}, not saved yet`;
  if (saved && !decisions.size) {
    status = earlier.length
      ? `${counted(earlier.length, "earlier decision")} applied`
      : "No decisions yet";
  }
  $("status").textContent = status;
  $("problem").textContent = problem && `${problem} Save your decisions before you leave the page.`;
  $("undo").disabled = !progress.undo.length;
  $("redo").disabled = !progress.redo.length;
  $("save").disabled = saved && !decisions.size && !earlier.length;
  for (const node of document.querySelectorAll(".live")) node.dispatchEvent(new Event("refresh"));
}

function onKey(event) {
  if (event.defaultPrevented || isTyping(event) || event.altKey || $("chooser").open) return;
  const chord = event.ctrlKey || event.metaKey;
  const key = event.key.toLowerCase();
  if (key === (chord ? "z" : "u")) (event.shiftKey ? redo : undo)();
  else if (key === "s") $("save").click();
  else if (chord || $("viewer").open) return;
  else if (key === "/") document.querySelector("main [type=search]")?.focus();
  else if (!shownView.onKey?.(event)) return;
  event.preventDefault();
}

const heldOut = allRows.filter(isHeldOut).length;
const size =
  counted(allRows.length, noun) + (heldOut ? `, ${number(heldOut)} of them held out` : "");
const summary = [size, counted(classes.length, "class", "classes")];
$("title").textContent = data.title;
$("subtitle").textContent = [data.audit ? "Audit" : "Selection", data.date, ...summary].join(" · ");
$("save").textContent = `Save ${data.decisions.file}`;
setChildren(
  $("views"),
  [...VIEWS].map(([name, [text]]) => text && link(name, {}, text)),
);

$("undo").onclick = undo;
$("redo").onclick = redo;
$("save").onclick = saveDecisions;
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.onclick = ({ target, clientX: x, clientY: y }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    const outside = target === dialog && (x < left || x > right || y < top || y > bottom);
    if (outside || target.closest("a")) dialog.close();
  };
}
document.addEventListener("keydown", onKey);
document.addEventListener("decided", showProgress);
document.addEventListener("enlarge", (event) => showLarge(event.detail));
addEventListener("hashchange", () => {
  showView();
  $("view").focus({ preventScroll: true });
  scrollTo(0, 0);
});
addEventListener("beforeunload", (event) => {
  if (progress.problem && !progress.saved) event.preventDefault();
});

restoreDecisions();
showView();
