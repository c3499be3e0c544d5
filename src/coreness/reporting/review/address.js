// The part of the address after "#" names a view and its filters, so that each can be linked to.

export function currentView() {
  return location.hash.slice(1).split("?")[0];
}

export function currentFilters() {
  return Object.fromEntries(new URLSearchParams(location.hash.replace(/^[^?]*/, "")));
}

export function addressOf(view, filters = {}) {
  const query = `${new URLSearchParams(Object.entries(filters).filter(([, value]) => value !== ""))}`;
  return `#${view}${query && "?"}${query}`;
}

// Changes the address without drawing the view again.
export function setFilters(changes) {
  history.replaceState(null, "", addressOf(currentView(), { ...currentFilters(), ...changes }));
}
