// The classes to offer for an image, the likeliest first.

import { data } from "../pages/dom.js";
import { answerTo, givenHere } from "./answers.js";

const DIGIT_KEYS = 9;

// In an order that a new class doesn't disturb.
const allClasses = () =>
  [...new Set([...data.classes, ...givenHere().map((row) => row.label)])].filter(Boolean);

// Where the names are numbers, digits are for typing them.
export function digitsChoose() {
  const classes = allClasses();
  return 2 * classes.filter((name) => /^\d/.test(name)).length < classes.length;
}

// The predictions know nothing of a class that was first named on this page. Similar images do.
function likelyClasses(item) {
  const near = item.similar.map((place) => answerTo(data.items[place])?.label).filter(Boolean);
  const fresh = near.slice(0, 1).filter((name) => !data.learnt.includes(name));
  return [...item.first, ...fresh, ...item.likeliest.map(([name]) => name), ...near];
}

// A single letter keeps its case, because "a" and "A" may be two classes.
const plain = (name) => (name.length > 1 ? name.toLowerCase() : name);

// Each choice has a `name`, and may have a `key`, a `chance` and `isNew`. `marked` is the place of
// the one that Enter takes, or -1.
export function choicesFor(item, text) {
  const classes = allClasses();
  const likely = likelyClasses(item);
  const chances = new Map(item.likeliest);
  const ranked = [...new Set([...likely, ...classes])];
  const typed = text.trim().replace(/\s+/g, " ");
  const names = typed ? matching(ranked, typed) : ranked;
  const keyed = !text && digitsChoose();
  const choices = names.map((name, place) => {
    // With few classes each keeps its digit, so that the fingers can learn it.
    const digit = 1 + (classes.length <= DIGIT_KEYS ? classes.indexOf(name) : place);
    const key = keyed && digit >= 1 && digit <= DIGIT_KEYS ? `${digit}` : "";
    return { name, key, chance: chances.get(name) };
  });
  if (typed && !names.some((name) => plain(name) === plain(typed))) {
    choices.push({ name: typed, key: "", isNew: true });
  }
  const answered = answerTo(item)?.label;
  const marked = typed ? 0 : names.indexOf(answered || likely[0]);
  return { choices, marked };
}

function matching(names, typed) {
  const start = (name) => name.toLowerCase().indexOf(typed.toLowerCase());
  const tests = [
    (name) => name === typed,
    (name) => plain(name) === plain(typed),
    (name) => start(name) === 0,
    (name) => start(name) > 0,
  ];
  return [...new Set(tests.flatMap((test) => names.filter(test)))];
}
