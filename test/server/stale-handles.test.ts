import { expect, test, vi } from 'vitest';
import { MemoryLog } from '../../src/storage/memory/memory-log.js';
import { connected, readAll, topicPath } from '../support/connected.js';

const COMPACTION = `${topicPath('x')}/compaction`;

/** The log that is read next stops answering its handle, as when a former owner's open arrives late. */
function fenceNextRead() {
  const { read } = MemoryLog.prototype;
  vi.spyOn(MemoryLog.prototype, 'read').mockImplementationOnce(async function (...args) {
    await this.release();
    return read.apply(this, args);
  });
}

async function compact(admin) {
  await admin.put(COMPACTION);
  await expect.poll(async () => (await admin.get(COMPACTION)).body.status).not.toBe('RUNNING');
  return (await admin.get(COMPACTION)).body.status;
}

async function compactedTopic() {
  const context = await connected();
  const producer = await context.client.producer('x');
  await producer.sendAll(['old', 'new'], () => ({ partitionKey: 'k' }));
  expect(await compact(context.admin)).toBe('SUCCESS');
  return context;
}

test.each([
  ['log', false, ['old', 'new']],
  ['compacted view', true, ['new']],
])('a reader that finds its %s fenced is dropped, and can read again', async (_, readCompacted, values) => {
  const { client } = await compactedTopic();
  const reader = await client.reader('x', undefined, { readCompacted, permits: 0 });
  fenceNextRead();
  reader.flow(10);
  await expect.poll(() => reader.dropped).toBe(true);
  expect(await readAll(client, 'x', { readCompacted })).toEqual(values);
});

test('a compaction that finds the view fenced does not doom the next', async () => {
  const { admin } = await compactedTopic();
  fenceNextRead();
  expect(await compact(admin)).not.toBe('SUCCESS');
  expect(await compact(admin)).toBe('SUCCESS');
});
