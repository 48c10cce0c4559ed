// Numbers and bytes as text.

const WHOLE = new Intl.NumberFormat("en", {maximumFractionDigits: 3});
const BRIEF = new Intl.NumberFormat("en", {
  notation: "compact",
  maximumSignificantDigits: 3,
});

/** @param {number | null | undefined} value */
export function exact(value) {
  return typeof value === "number" ? WHOLE.format(value) : "–";
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} value */
export function rate(value) {
  return Number.isNaN(value) ? "–" : `${BRIEF.format(value)}/s`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (Number.isNaN(seconds))
    return "–";
  return seconds < 1
    ? `${BRIEF.format(seconds * 1000)} ms`
    : `${BRIEF.format(seconds)} s`;
}

/** @param {number} microseconds Since 1970. */
export function time(microseconds) {
  return new Date(microseconds / 1000).toLocaleString();
}

/** @param {number} bytes */
export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 4);
  return `${exact(Number((bytes / 1024 ** power).toFixed(1)))} ${units[power]}`;
}

/**
 * @param {string} text
 * @param {number} length
 */
export function clipped(text, length) {
  return text.length <= length
    ? text
    : `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** @param {Valued} holder */
export function bytesOf(holder) {
  return holder.value_base64 === undefined
    ? new TextEncoder().encode(holder.value)
    : Uint8Array.from(atob(holder.value_base64), (x) => x.charCodeAt(0));
}

/** @param {Uint8Array} bytes */
export function hex(bytes) {
  return Array.from(bytes, (x) => x.toString(16).padStart(2, "0")).join(" ");
}

/** @param {Uint8Array} bytes */
export function hexDump(bytes) {
  const lines = [];
  for (let at = 0; at < bytes.length; at += 16) {
    const row = bytes.subarray(at, at + 16);
    const letters = String.fromCharCode(...row).replace(/[^ -~]/g, ".");
    const offset = at.toString(16).padStart(4, "0");
    lines.push(`${offset}  ${hex(row).padEnd(47)}  ${letters}`);
  }
  return lines.join("\n");
}
