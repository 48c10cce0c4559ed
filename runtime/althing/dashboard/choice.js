// What the user has chosen, in the URL's fragment, so that links to it work:
// the key, and then the job, the type and the entity as in a query.

function parts() {
  const [key, ...query] = location.hash.slice(1).split("?");
  return {key, query: new URLSearchParams(query.join("?"))};
}

/**
 * @param {string} key Already encoded.
 * @param {URLSearchParams} query
 */
function fragment(key, query) {
  return `#${[key, String(query)].filter(Boolean).join("?") || "/"}`;
}

/** The segments of the chosen key. */
export function chosenPath() {
  return decodeURIComponent(parts().key).split("/").filter(Boolean);
}

/**
 * A link to a key, which keeps the other choices.
 * @param {string[]} path
 */
export function fragmentOf(path) {
  return fragment(`/${path.map(encodeURIComponent).join("/")}`, parts().query);
}

/**
 * Empty for none.
 * @param {"job" | "type" | "id"} name
 */
export function chosen(name) {
  return parts().query.get(name) || "";
}

/**
 * Adds no step to the browser's history.
 * @param {{job?: string, type?: string, id?: string}} changes
 */
export function choose(changes) {
  const {key, query} = parts();
  for (const [name, value] of Object.entries(changes)) {
    if (value)
      query.set(name, value);
    else
      query.delete(name);
  }
  history.replaceState(history.state, "", fragment(key || "/", query));
  window.dispatchEvent(new Event("hashchange"));
}

/** @param {() => void} handler */
export function onChosen(handler) {
  window.addEventListener("hashchange", handler);
}
