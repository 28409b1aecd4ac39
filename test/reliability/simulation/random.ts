/** Returns whole numbers below `bound`. Its `pick` gives one of some items, or undefined if there are none. */
export function seededRandom(seed) {
  let state = Math.imul(seed, 0x85ebca6b);
  const random = (bound) => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) % bound;
  };
  random.pick = (items) => (items.length > 0 ? items[random(items.length)] : undefined);
  return random;
}
