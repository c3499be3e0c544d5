// One value that the browser keeps between visits. All pages on disk may share one storage, so the
// key must name the set that the value belongs to.

// `onProblem` gets a sentence for the user whenever the value can't be kept, and "" once it can.
// `onChange` gets the value whenever another tab writes it.
export function openStorage(key, format, { onProblem, onChange }) {
  let foreign = false;

  function read() {
    try {
      const stored = JSON.parse(localStorage.getItem(key));
      foreign = stored !== null && stored.format !== format;
      if (foreign) onProblem("Another release of coreness has stored its work on this set here.");
      return foreign ? null : (stored?.value ?? null);
    } catch (error) {
      onProblem(storageProblem(error));
      return null;
    }
  }

  function write(value) {
    if (foreign) return false;
    try {
      localStorage.setItem(key, JSON.stringify({ format, value }));
    } catch (error) {
      onProblem(storageProblem(error));
      return false;
    }
    onProblem("");
    return true;
  }

  addEventListener("storage", (event) => {
    if (event.key === key && event.newValue !== null) onChange(read());
  });
  return { read, write };
}

function storageProblem(error) {
  if (error.name === "QuotaExceededError") return "This browser's storage is full.";
  if (error.name === "SyntaxError") return "What this browser had stored is damaged.";
  return "This browser doesn't let the page store anything.";
}
