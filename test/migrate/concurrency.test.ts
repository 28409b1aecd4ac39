import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { mapBounded } from '../../src/migrate/concurrency.js';

test('a failure starts nothing new, and is thrown once the work under way has ended', async () => {
  const ended = [];
  const mapping = mapBounded(['slow', 'failing', 'waiting'], 2, async (item) => {
    if (item === 'failing') throw new Error('refused');
    await nextTurn();
    ended.push(item);
  });
  await expect(mapping).rejects.toThrow('refused');
  expect(ended).toEqual(['slow']);
  await nextTurn();
  expect(ended).toEqual(['slow']);
});
