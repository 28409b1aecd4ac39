import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { MemoryLog } from '../../src/storage/memory/memory-log.js';
import { connected } from './connected.js';

test('a drain waits for a slow read, so that an empty one means that nothing was to come', async () => {
  const { client } = await connected();
  await (await client.producer('x')).send('late');
  const consumer = await client.consumer('x', { permits: 0 });
  const { read } = MemoryLog.prototype;
  vi.spyOn(MemoryLog.prototype, 'read').mockImplementation(async function (...args) {
    await sleep(200);
    return read.apply(this, args);
  });
  consumer.flow(1);
  expect(await consumer.drainValues()).toEqual(['late']);
});
