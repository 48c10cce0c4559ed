// Reads a node's Prometheus text, and what changed between two readings.

/**
 * @param {string} text
 * @returns {Samples}
 */
export function parseSamples(text) {
  const samples = new Map();
  for (const line of text.split("\n")) {
    const space = line.lastIndexOf(" ");
    if (space > 0 && !line.startsWith("#"))
      samples.set(line.slice(0, space), Number(line.slice(space + 1)));
  }
  return samples;
}

/**
 * How much each counter whose name begins so has grown. One that has shrunk,
 * as its node has restarted, gives NaN.
 * @param {Samples} before
 * @param {Samples} after
 * @param {string} prefix
 */
function growths(before, after, prefix) {
  return Array.from(after)
    .filter(([name]) => name.startsWith(`althing_${prefix}`))
    .map(([name, value]) => {
      const grown = value - Number(before.get(name));
      return {name, grown: grown >= 0 ? grown : NaN};
    });
}

/**
 * @param {Samples} before
 * @param {Samples} after
 * @param {string} prefix
 */
export function growth(before, after, prefix) {
  return growths(before, after, prefix).reduce((sum, x) => sum + x.grown, 0);
}

/**
 * Of what a histogram took in meanwhile, or NaN if that is nothing. It is
 * interpolated within a bucket.
 * @param {Samples} before
 * @param {Samples} after
 * @param {string} prefix Of its buckets.
 * @param {number} share
 */
export function quantile(before, after, prefix, share) {
  const buckets = growths(before, after, prefix);
  const rank = share * Math.max(0, ...buckets.map((x) => x.grown));
  let lower = 0;
  let below = 0;
  for (const {name, grown} of rank > 0 ? buckets : []) {
    const upper = parseFloat(name.split('le="')[1]);
    // The last bucket has no bound.
    if (Number.isNaN(upper))
      return lower;
    if (grown >= rank)
      return lower + (upper - lower) * (rank - below) / (grown - below);
    lower = upper;
    below = grown;
  }
  return NaN;
}
