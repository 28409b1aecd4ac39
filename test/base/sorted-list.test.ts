import { expect, test } from 'vitest';
import { SortedList } from '../../src/base/sorted-list.js';

const COUNT = 5000;
const scattered = (stride) => Array.from({ length: COUNT }, (_, index) => (index * stride) % COUNT);

test('a sorted list keeps its order while it grows over several blocks and empties again', () => {
  const list = new SortedList((a, b) => a - b);
  const held = new Set();
  const check = () => {
    const sorted = [...held].sort((a, b) => a - b);
    expect([...sorted, undefined].map((_, index) => list.at(index))).toEqual([...sorted, undefined]);
    for (const bound of [0, 1, 512, 2500, COUNT])
      expect(list.countWhile((item) => item < bound)).toBe(sorted.filter((item) => item < bound).length);
  };
  for (const order of [scattered(7919), scattered(1)]) {
    for (const item of scattered(3571)) {
      list.add(item);
      if (held.add(item).size % 1000 === 1) check();
    }
    for (const item of order) {
      list.remove(item);
      held.delete(item);
      if (held.size % 1000 === 0) check();
    }
  }
});
