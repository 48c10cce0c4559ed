// Brings an element into view, and keeps it there while the page fills.

/** @type {Element | null} */
let pinned = null;

function scroll() {
  if (pinned)
    pinned.scrollIntoView({block: "nearest"});
}

new ResizeObserver(scroll).observe(document.body);

for (const type of ["wheel", "pointerdown", "keydown"])
  window.addEventListener(type, () => {
    pinned = null;
  }, {passive: true});

let timer = 0;

/**
 * Until the user acts, and for a few seconds at most.
 * @param {Element} element
 */
export function reveal(element) {
  pinned = element;
  scroll();
  clearTimeout(timer);
  timer = setTimeout(() => {
    pinned = null;
  }, 3000);
}
