import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connected, readAll, topicPath } from '../support/connected.js';
import { scratchDirectory } from '../support/test-broker.js';
import { numbered } from '../support/wire-client.js';

const NO_TAIL = { retentionCheckIntervalInSeconds: 1, managedLedgerMaxEntriesPerLedger: 0 };

/** A reader that polled would hold back the very trim that it waits for. */
async function trimmedTo(admin, entries) {
  await expect
    .poll(async () => (await admin.get(`${topicPath('x')}/internalStats`)).body.numberOfEntries)
    .toBe(entries);
}

function megabytesIn(directory) {
  const sizes = readdirSync(directory, { recursive: true }).map(
    (name) => statSync(join(directory, name), { throwIfNoEntry: false })?.size ?? 0,
  );
  return sizes.reduce((sum, size) => sum + size, 0) / 2 ** 20;
}

test('trimming stops at the slowest subscription, keeps the recent tail, and spares a topic with none', async () => {
  const { client, admin } = await connected({ ...NO_TAIL, managedLedgerMaxEntriesPerLedger: 3 });
  const [quick, slow] = [await client.consumer('x'), await client.consumer('x', { subscription: 'slow' })];
  await (await client.producer('unsubscribed')).sendAll(numbered(10));
  const ids = await (await client.producer('x')).sendAll(numbered(10));
  await quick.ackCumulative(ids[9]);
  await slow.ack([...ids.slice(0, 4), ids[5]]);
  await trimmedTo(admin, 6);
  expect(await readAll(client)).toEqual(numbered(6, 4));
  await slow.ackCumulative(ids[9]);
  await trimmedTo(admin, 3);
  expect(await readAll(client)).toEqual(numbered(3, 7));
  expect(await readAll(client, 'unsubscribed')).toEqual(numbered(10));
});

test('a busy topic is trimmed as it fills, as far as it is acknowledged, with no housekeeping', async () => {
  const { client, admin } = await connected({
    ...NO_TAIL,
    retentionCheckIntervalInSeconds: 3600,
    backlogQuotaCheckIntervalInSeconds: 3600,
    brokerDeleteInactiveTopicsFrequencySeconds: 3600,
  });
  const consumer = await client.consumer('x', { permits: 0 });
  const producer = await client.producer('x');
  const ids = await producer.sendAll(numbered(10));
  await consumer.ackCumulative(ids[6]);
  const firstReadable = async () => {
    const reader = await client.reader('x', undefined, { permits: 1 });
    const [first] = await reader.receiveValues(1);
    await reader.close();
    return first;
  };
  expect(await firstReadable()).toBe('0');
  await producer.sendAll(Array(33).fill(Buffer.alloc(1 << 20)));
  await trimmedTo(admin, 36);
  expect(await firstReadable()).toBe('7');
});

test('retention keeps acknowledged messages up to its size', async () => {
  const { client, admin } = await connected({
    ...NO_TAIL,
    defaultRetentionTimeInMinutes: -1,
    defaultRetentionSizeInMB: 1,
  });
  const consumer = await client.consumer('x');
  const ids = await (await client.producer('x')).sendAll(numbered(6).map((digit) => digit.repeat(300_000)));
  await consumer.ackCumulative(ids[5]);
  await trimmedTo(admin, 3);
  expect((await readAll(client)).map((value) => value[0])).toEqual(['3', '4', '5']);
});

test('the disk comes back after a restart with the topic untouched, and its ids go on', async () => {
  const dataDir = scratchDirectory();
  const first = await connected({}, { dataDir });
  const consumer = await first.client.consumer('x', { permits: 0 });
  const ids = await (await first.client.producer('x')).sendAll(Array(200).fill(Buffer.alloc(1 << 20)));
  await consumer.ackCumulative(ids.at(-1));
  await first.broker.close();
  expect(megabytesIn(dataDir)).toBeGreaterThan(200);

  const second = await connected(NO_TAIL, { dataDir });
  await expect.poll(() => megabytesIn(dataDir), { interval: 200, timeout: 50_000 }).toBeLessThan(20);
  expect(await (await second.client.producer('x')).send('next')).toEqual({ ...ids[0], entryId: 200 });
  expect((await second.admin.get(`${topicPath('x')}/stats`)).body.subscriptions.sub.msgBacklog).toBe(1);
});
