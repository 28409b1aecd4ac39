import { expect, test } from 'vitest';
import { buildBatch } from '../../src/protocol/batch.js';
import { compress } from '../../src/protocol/compression.js';
import { MINUTE, NAMESPACE, TOPIC, withStoppedClock } from '../policies/fixture.js';
import { connected } from '../support/connected.js';
import { splitEntry } from '../support/split-entry.js';
import { scratchDirectory } from '../support/test-broker.js';
import { begin, TRANSACTIONS_ON } from '../support/transactions.js';
import { EARLIEST, numbered } from '../support/wire-client.js';

const NO_TAIL = { managedLedgerMaxEntriesPerLedger: 0, keepMessagesWithoutSubscription: false };

/** Each is `key=value`. */
function put(producer, ...pairs) {
  return Promise.all(
    pairs
      .map((pair) => pair.split('='))
      .map(([partitionKey, value]) => producer.send(value, { partitionKey })),
  );
}

async function finished(admin) {
  await expect
    .poll(async () => (await admin.get(`${TOPIC}/compaction`)).body)
    .toEqual({ status: 'SUCCESS', lastError: '' });
}

async function compact(admin) {
  expect((await admin.put(`${TOPIC}/compaction`)).status).toBe(204);
  await finished(admin);
}

const compactedReader = (client, start = EARLIEST, fields = {}) =>
  client.reader('x', start, { readCompacted: true, ...fields });
const compactedValues = async (client) => (await compactedReader(client)).drainValues();

test('readCompacted gives the latest value of each key and then what came since, and others get everything', async () => {
  const { client, admin } = await connected();
  const producer = await client.producer('x');
  await put(producer, 'a=1', 'b=2', 'a=3', 'c=4', 'c=');
  await producer.send('keyless');
  expect((await admin.get(`${TOPIC}/compaction`)).body.status).toBe('NOT_RUN');
  await compact(admin);
  const reader = await compactedReader(client);
  expect((await reader.request('getLastMessageId')).lastMessageId.entryId).toBe(2);
  await put(producer, 'b=5', 'a=');
  expect((await reader.drain()).map(({ id, value }) => [id.entryId, value])).toEqual([
    [1, '2'],
    [2, '3'],
    [6, '5'],
    [7, ''],
  ]);
  expect(await (await client.reader('x')).drainValues()).toHaveLength(8);

  await compact(admin);
  expect(await compactedValues(client)).toEqual(['5']);
  await put(producer, 'b=');
  await compact(admin);
  expect((await reader.request('getLastMessageId')).lastMessageId.entryId).toBe(-1);
});

test('survivors outlast trimming and a restart, for readers, subscriptions and seeks', async () => {
  const dataDir = scratchDirectory();
  const before = await connected(NO_TAIL, { dataDir });
  const ids = await put(
    await before.client.producer('x'),
    ...numbered(3000).map((value) => `${value % 1000}=${value}`),
  );
  await compact(before.admin);
  await before.admin.post(`${TOPIC}/trim`);
  await before.client.consumer('x', { readCompacted: true, permits: 0 });
  await before.broker.close();

  const { client, admin } = await connected(NO_TAIL, { dataDir });
  expect(await (await client.reader('x')).drainValues()).toEqual([]);
  const consumer = await client.consumer('x', { readCompacted: true, permits: 7 });
  expect(await consumer.drainValues()).toEqual(numbered(7, 2000));
  consumer.flow(5000);
  expect(await consumer.receiveValues(993)).toEqual(numbered(993, 2007));
  expect(await (await compactedReader(client, ids[2998])).drainValues()).toEqual(['2998', '2999']);
  await consumer.request('seek', { messageId: ids[2999] });
  expect(await (await client.consumer('x', { readCompacted: true })).drainValues()).toEqual(['2999']);
  expect((await admin.get(`${TOPIC}/internalStats`)).body.compactedLedger.entries).toBe(1000);
});

test('a compressed batch keeps the places of its messages', async () => {
  const { client, admin } = await connected();
  const producer = await client.producer('x');
  const batch = buildBatch(
    ['a', 'b', 'a', 'c'].map((partitionKey, index) => ({ partitionKey, value: Buffer.from(String(index)) })),
  );
  await producer.send(await compress('LZ4', batch), {
    batchSize: 4,
    compression: 1,
    uncompressedSize: batch.length,
  });
  await put(producer, 'c=');
  await compact(admin);
  const reader = await compactedReader(client);
  const messages = await splitEntry((await reader.receive())[0]);
  expect(messages.map(({ compactedOut, value }) => (compactedOut ? '-' : String(value)))).toEqual([
    '-',
    '1',
    '2',
    '-',
  ]);
  expect((await reader.request('getLastMessageId')).lastMessageId).toMatchObject({
    entryId: 0,
    batchIndex: 2,
  });
});

test('chunks stay together, even those of a message that is still arriving, and an unreadable batch is kept', async () => {
  const { client, admin } = await connected();
  const producer = await client.producer('x');
  const chunk = (chunkedMessageId, chunkIndex) =>
    producer.send(chunkedMessageId + chunkIndex, {
      partitionKey: 'k',
      chunkedMessageId,
      chunkIndex,
      chunkCount: 2,
      uncompressedSize: 4,
    });
  await producer.send('not a batch', { batchSize: 2 });
  for (const [id, index] of [
    ['a', 0],
    ['a', 1],
    ['b', 0],
    ['b', 1],
    ['c', 0],
  ])
    await chunk(id, index);
  await compact(admin);
  await chunk('c', 1);
  expect(await compactedValues(client)).toEqual(['not a batch', 'b0', 'b1', 'c0', 'c1']);
  await compact(admin);
  expect(await compactedValues(client)).toEqual(['not a batch', 'c0', 'c1']);
});

test('a key that an encrypted batch set stays deleted, through later compactions too', async () => {
  const { client, admin } = await connected();
  const producer = await client.producer('x');
  await put(producer, 'early=1', 'early=');
  await producer.send('ciphertext', { batchSize: 2, encryptionKeys: [{ key: 'k', value: Buffer.alloc(1) }] });
  await producer.send('', { partitionKey: 'secret', nullValue: true });
  for (const value of ['1', '2']) {
    await put(producer, `other=${value}`);
    await compact(admin);
    const survivors = await (await compactedReader(client)).drain();
    expect(survivors.map(({ metadata, value }) => [metadata.partitionKey, value])).toEqual([
      [undefined, 'ciphertext'],
      ['secret', ''],
      ['other', value],
    ]);
  }
});

test('half a chunked message replaces nothing, and is kept until its key has a later one', async () => {
  const { client, admin, passTime } = await withStoppedClock();
  const producer = await client.producer('x');
  await client.consumer('x', { permits: 0 });
  await put(producer, 'k=whole');
  await producer.send('half', { partitionKey: 'k', chunkedMessageId: 'a', chunkIndex: 0, chunkCount: 2 });
  await passTime(11 * MINUTE);
  await compact(admin);
  expect(await compactedValues(client)).toEqual(['whole', 'half']);
  await put(producer, 'k=later');
  await compact(admin);
  expect(await compactedValues(client)).toEqual(['later']);
});

test('a readCompacted subscription that acknowledges each message is left with no backlog', async () => {
  const { client, admin, backlog } = await withStoppedClock();
  const producer = await client.producer('x');
  await put(producer, 'a=1', 'a=2', 'b=3', 'c=4');
  const members = ['c', 'd', 'c'].map((partitionKey) => ({ partitionKey, value: Buffer.from('5') }));
  await producer.send(buildBatch(members), { batchSize: 3 });
  await put(producer, 'b=');
  await compact(admin);
  const consumer = await client.consumer('x', { readCompacted: true });
  const [single, batch] = await consumer.receive(2);
  expect([single.value, batch.ackSet.map(Number)]).toEqual(['2', [0b110]]);
  await consumer.ack([0b101, 0b011].map((waiting) => ({ ...batch.id, ackSet: [waiting] })));
  await consumer.close();

  const again = await client.consumer('x', { readCompacted: true });
  expect(await again.drainValues()).toEqual(['2']);
  await again.ack(single);
  expect(await backlog()).toBe(0);
});

test('aborted and open messages replace nothing', async () => {
  const { client, admin } = await connected(TRANSACTIONS_ON);
  const producer = await client.producer('x');
  await put(producer, 'k=plain');
  const [aborted, open] = [await begin(client), await begin(client)];
  await aborted.send(producer, 'x', 'aborted', { partitionKey: 'k' });
  await open.send(producer, 'x', 'open', { partitionKey: 'k' });
  await aborted.abort();
  await compact(admin);
  expect(await compactedValues(client)).toEqual(['plain']);
  await open.commit();
  expect(await compactedValues(client)).toEqual(['plain', 'open']);
});

test('a threshold starts it, and until then neither TTL nor trimming takes the data', async () => {
  const { client, admin, passTime, set } = await withStoppedClock({
    ...NO_TAIL,
    topicCompactionRetainNullKey: true,
  });
  await admin.put(`${NAMESPACE}/compactionThreshold`, 1000);
  await set(`${NAMESPACE}/messageTTL`, 1);
  const producer = await client.producer('x');
  await producer.send('keyless');
  await put(producer, 'a=1', 'b=2');
  await passTime(60 * MINUTE);
  expect((await admin.get(`${TOPIC}/compaction`)).body.status).toBe('NOT_RUN');
  await put(producer, ...numbered(50).map((value) => `b=${value}`));
  await passTime(MINUTE);
  await finished(admin);
  expect(await compactedValues(client)).toEqual(['keyless', '1', '49']);
});

test('a threshold compacts a topic that only housekeeping loads', async () => {
  const { client, admin, passTime } = await withStoppedClock();
  await put(await client.producer('x'), 'a=1', 'a=2');
  await admin.put(`${TOPIC}/unload`);
  await admin.put(`${NAMESPACE}/compactionThreshold`, 1);
  await passTime(MINUTE);
  expect(await compactedValues(client)).toEqual(['2']);
});

test('expiring every subscription leaves what is not compacted yet', async () => {
  const { client, admin } = await connected(NO_TAIL);
  const producer = await client.producer('x');
  await client.consumer('x', { permits: 0 });
  await put(producer, 'a=1');
  await compact(admin);
  await put(producer, 'a=2');
  expect((await admin.post(`${TOPIC}/all_subscription/expireMessages/0`)).status).toBe(204);
  await admin.post(`${TOPIC}/trim`);
  await compact(admin);
  expect(await compactedValues(client)).toEqual(['2']);
});

test.each(['truncate', 'subscription/__compaction'])('DELETE %s drops the compacted data', async (path) => {
  const { client, admin } = await connected(NO_TAIL);
  await put(await client.producer('x'), 'a=1');
  await compact(admin);
  await admin.post(`${TOPIC}/trim`);
  expect(await compactedValues(client)).toEqual(['1']);
  expect((await admin.delete(`${TOPIC}/${path}`)).status).toBe(204);
  expect(await compactedValues(client)).toEqual([]);
});

test('what cannot be compacted or read compacted is refused', async () => {
  const { client, admin } = await connected();
  await expect(client.consumer('x', { type: 'Shared', readCompacted: true })).rejects.toThrow(
    'failover or exclusive',
  );
  await expect(client.consumer('x', { subscription: '__compaction' })).rejects.toThrow('reserved');
  await admin.put('non-persistent/public/default/x');
  expect((await admin.put('non-persistent/public/default/x/compaction')).status).toBe(405);
});
