import { expect } from 'vitest';
import { adminOf } from '../support/admin.js';
import { valuesOf } from '../support/connected.js';
import { splitEntry } from '../support/split-entry.js';
import { transactionOn } from '../support/transactions.js';
import { EARLIEST, numbered, wireClient } from '../support/wire-client.js';
import {
  avro,
  DETAILS,
  GAPS_COUNT,
  isGap,
  NAMESPACE,
  NAMESPACE_POLICIES,
  ODD_NAME,
  path,
  RECORDS,
  RETENTION,
  strictAdmin,
  topic,
} from './workload.js';

const PLAIN_TOPICS = [
  ODD_NAME,
  ...'batches compacted delayed exclusive gaps input once output plain terminated trimmed typed'.split(' '),
];

/** Finds all that `fill` stored, and writes more. Then it finds the new writes after `restart`. */
export async function expectWhole(broker, receipts, restart) {
  const doors = { broker, client: await wireClient(broker), admin: strictAdmin(broker), receipts };
  for (const check of [
    checkCatalog,
    checkSchemas,
    checkLogs,
    checkCursors,
    checkProducers,
    checkTransactions,
  ])
    await check(doors);

  const fresh = await (await doors.client.producer(topic('deleted'))).send('again');
  expect(fresh.entryId).toBe(0);
  expect(fresh.ledgerId).toBeGreaterThan(receipts.deleted.ledgerId);
  const client = await wireClient(await restart());
  expect(await (await client.consumer(topic('deleted'))).receive()).toMatchObject([
    { id: fresh, value: 'again' },
  ]);
  expect(await (await client.consumer(topic('plain'))).receiveValues(4)).toEqual(['2', '3', '4', 'new']);
}

/** All that the consumer gets up to a new message, which proves that nothing else was waiting. */
async function untilNew(client, localName, consumer) {
  await (await client.producer(topic(localName))).send('new');
  const messages = [];
  for (let [next] = await consumer.receive(); next.value !== 'new'; [next] = await consumer.receive())
    messages.push(next);
  return messages;
}

/** The subscription must exist, or it starts at the end and gets nothing. */
const resume = (client, localName, type = 'Exclusive') =>
  client.consumer(topic(localName), { type, startAtEarliest: false });

async function checkCatalog({ admin }) {
  for (const [, route, body] of RECORDS) expect(await admin.get(route)).toMatchObject(body);
  const policies = {};
  for (const name of Object.keys(NAMESPACE_POLICIES))
    policies[name] = await admin.get(`${NAMESPACE}/${name}`);
  expect(policies).toMatchObject(NAMESPACE_POLICIES);
  expect(await admin.get(`${NAMESPACE}/properties`)).toEqual({ owner: 'shop' });
  expect(await admin.get(`${NAMESPACE}/backlogQuotaMap`)).toMatchObject({
    destination_storage: { limitSize: 10_000_000, policy: 'producer_exception' },
  });
  expect((await admin.get(`${NAMESPACE}/permissions`)).clerk.sort()).toEqual(['consume', 'produce']);
  expect(await admin.get(`${NAMESPACE}/permissions/subscription`)).toEqual({ sub: ['clerk'] });
  expect(await admin.get('brokers/configuration/values')).toEqual({
    maxNumPartitionsPerPartitionedTopic: '9',
  });
  expect(await admin.get('brokers/configuration/runtime')).toMatchObject({
    maxNumPartitionsPerPartitionedTopic: '9',
  });
  const partitions = numbered(4).map((index) => `grown-partition-${index}`);
  expect((await admin.get('persistent/acme/shop')).sort()).toEqual(
    [...PLAIN_TOPICS, ...partitions].map(topic).sort(),
  );
  expect(await admin.get(`${path('grown')}/partitions`)).toMatchObject({ partitions: 4 });
  expect(await admin.get('non-persistent/acme/shop/fleeting/partitions')).toMatchObject({ partitions: 2 });
  expect(await admin.get(`${path('plain')}/properties`)).toEqual({ purpose: 'orders' });
  expect(await admin.get(`${path('plain')}/subscription/sub/properties`)).toEqual({ team: 'billing' });
  expect(await admin.get(`${path('plain')}/retention`)).toEqual(RETENTION);
  for (const name of ['plain', 'grown'])
    expect((await admin.get(`${path(name)}/permissions`)).auditor).toEqual(['consume']);
}

async function checkSchemas({ broker, admin }) {
  const route = 'schemas/acme/shop/typed/schema';
  for (const [version, { type, schema, properties }] of [avro(), avro('size')].entries())
    expect(await admin.get(`${route}/${version}`)).toMatchObject({ version, type, data: schema, properties });
  const incompatible = { ...avro(), schema: avro().schema.replace('long', 'string') };
  expect((await adminOf(broker).post(route, incompatible)).status).toBe(409);
  await admin.post(route, avro('size', 'weight'));
  expect((await admin.get(route)).version).toBe(2);
}

async function checkLogs({ client, admin, receipts }) {
  const stored = async (localName, fields = {}) =>
    untilNew(client, localName, await client.reader(topic(localName), EARLIEST, fields));
  const withIds = (ids) => ids.map((id, index) => ({ id, value: String(index) }));
  const plain = withIds(receipts.plain).map((message) => ({ ...message, metadata: DETAILS }));
  expect(await (await client.reader(topic('plain'))).receive(5)).toMatchObject(plain);
  expect(await stored(ODD_NAME)).toMatchObject(withIds(receipts.unread));
  expect(await stored('trimmed')).toMatchObject([{ id: receipts.trimmed[0], value: 'after' }]);
  expect(valuesOf(await stored('compacted', { readCompacted: true }))).toEqual(['2', '3', '5']);
  await admin.put(`${path('compacted')}/compaction`);
  await expect.poll(() => admin.get(`${path('compacted')}/compaction`)).toMatchObject({ status: 'SUCCESS' });
  expect(valuesOf(await stored('compacted', { readCompacted: true }))).toEqual(['3', '5']);
  expect(await (await client.reader(topic('terminated'))).receiveValues(2)).toEqual(numbered(2));
  await expect(client.producer(topic('terminated'))).rejects.toMatchObject({ code: 'TopicTerminatedError' });
}

async function checkCursors({ client, admin }) {
  const waiting = async (localName, type?) =>
    untilNew(client, localName, await resume(client, localName, type));
  expect(valuesOf(await waiting('plain'))).toEqual(['2', '3', '4']);
  expect(valuesOf(await waiting('gaps', 'Shared'))).toEqual(
    numbered(GAPS_COUNT).filter((_, index) => isGap(index)),
  );
  expect(valuesOf(await waiting('delayed', 'Shared'))).toEqual(['now']);
  expect((await admin.get(`${path('delayed')}/stats`)).subscriptions.sub.msgDelayed).toBe(1);
  for (const index of numbered(4)) {
    const partition = `grown-partition-${index}`;
    expect(await admin.get(`${path(partition)}/subscriptions`)).toEqual(['sub']);
    expect(valuesOf(await waiting(partition))).toEqual(index === '3' ? [] : [index]);
  }
  const batches = await waiting('batches', 'Shared');
  expect(batches.map(({ ackSet }) => ackSet ?? [])).toEqual([[0b101], []]);
  for (const batch of batches) expect(valuesOf(await splitEntry(batch)).map(String)).toEqual(numbered(3));
}

async function checkProducers({ client, receipts }) {
  const till = await client.producer(topic('once'), { producerName: 'till' });
  expect(till.success.lastSequenceId).toBe(41);
  await till.send('twice', { sequenceId: 41 });
  await till.send('second', { sequenceId: 42 });
  expect(await (await client.reader(topic('once'))).receiveValues(2)).toEqual(['first', 'second']);
  const exclusive = await client.producer(topic('exclusive'), { accessMode: 1 });
  expect(exclusive.success.topicEpoch).toBe(receipts.topicEpoch + 1);
}

async function checkTransactions({ client, receipts }) {
  const input = await resume(client, 'input', 'Shared');
  expect(valuesOf(await untilNew(client, 'input', input))).toEqual(['1', '4']);
  const output = await resume(client, 'output');
  expect(await output.receiveValues(1)).toEqual(['commit 0']);
  const [toCommit, toAbort] = receipts.openTransactions.map((id) => transactionOn(client, id));
  await toCommit.commit();
  await toAbort.abort();
  expect(valuesOf(await untilNew(client, 'output', output))).toEqual(['open 2', 'outside']);
  expect(await input.receiveValues(1)).toEqual(['3']);
}
