import { expect } from 'vitest';
import { buildBatch } from '../../src/protocol/batch.js';
import { compress } from '../../src/protocol/compression.js';
import { adminOf } from '../support/admin.js';
import { begin } from '../support/transactions.js';
import { numbered, wireClient } from '../support/wire-client.js';

const DAY_MS = 86_400_000;
export const NAMESPACE = 'namespaces/acme/shop';
export const topic = (localName) => `persistent://acme/shop/${localName}`;
export const path = (localName) => `persistent/acme/shop/${encodeURIComponent(localName)}`;
export const ODD_NAME = 'größe ü';
export const DETAILS = { partitionKey: 'key', eventTime: 1234, properties: [{ key: 'a', value: 'ü' }] };
/** More than a page of a cursor's bitmap. */
export const GAPS_COUNT = 4200;
export const isGap = (index) => index % 1000 === 7 || index === GAPS_COUNT - 1;

export function avro(...optionalFields) {
  const fields = optionalFields.map((name) => ({ name, type: 'int', default: 0 }));
  const record = { type: 'record', name: 'Order', fields: [{ name: 'id', type: 'long' }, ...fields] };
  return { type: 'AVRO', schema: JSON.stringify(record), properties: { team: 'shop' } };
}

/** Each is written to its path with the method, and read back from it. */
export const RECORDS = [
  ['put', 'clusters/west', { serviceUrl: 'http://west.invalid:8080' }],
  ['post', 'clusters/west/failureDomains/rack', { brokers: ['a.invalid:8080'] }],
  ['put', 'tenants/acme', { adminRoles: ['boss'], allowedClusters: ['standalone'] }],
];
export const NAMESPACE_POLICIES = {
  messageTTL: 864_000,
  maxProducersPerTopic: 77,
  deduplication: false,
  schemaCompatibilityStrategy: 'FULL',
  subscriptionDispatchRate: { dispatchThrottlingRateInMsg: 1_000_000, ratePeriodInSecond: 1 },
};
export const RETENTION = { retentionTimeInMinutes: 600, retentionSizeInMB: 50 };

/** An admin client that fails on a refusal, and gives the body. */
export function strictAdmin(broker) {
  const admin = adminOf(broker);
  const strict = (method) => async (route, body?) => {
    const answer = await admin[method](route, body);
    expect(answer.status, `${method} ${route}: ${JSON.stringify(answer.body)}`).toBeLessThan(300);
    return answer.body;
  };
  return { get: strict('get'), put: strict('put'), post: strict('post'), delete: strict('delete') };
}

/** Stores some of everything, with a restart halfway. Resolves to the receipts. */
export async function fill(first, restart) {
  const receipts = {};
  await fillCatalog(strictAdmin(first));
  await fillLogs(await wireClient(first), strictAdmin(first), receipts);
  const second = await restart();
  await fillState(await wireClient(second), strictAdmin(second), receipts);
  return { ...receipts, writtenAt: Date.now() };
}

async function fillCatalog(admin) {
  for (const [method, route, body] of RECORDS) await admin[method](route, body);
  await admin.put(NAMESPACE);
  for (const [name, value] of Object.entries(NAMESPACE_POLICIES))
    await admin[name === 'schemaCompatibilityStrategy' ? 'put' : 'post'](`${NAMESPACE}/${name}`, value);
  await admin.put(`${NAMESPACE}/properties`, { owner: 'shop' });
  await admin.post(`${NAMESPACE}/backlogQuota`, { limitSize: 10_000_000, policy: 'producer_exception' });
  await admin.post(`${NAMESPACE}/permissions/clerk`, ['produce', 'consume']);
  await admin.post(`${NAMESPACE}/permissions/subscription/sub`, ['clerk']);
  await admin.post('brokers/configuration/maxNumPartitionsPerPartitionedTopic/9');
  await admin.put(path('plain'), { purpose: 'orders' });
  await admin.post(`${path('plain')}/retention`, RETENTION);
  await admin.post(`${path('plain')}/permissions/auditor`, ['consume']);
  await admin.put('non-persistent/acme/shop/fleeting/partitions', 2);
  await admin.put(path('typed'));
  for (const schema of [avro(), avro('size')]) await admin.post('schemas/acme/shop/typed/schema', schema);
}

async function fillLogs(client, admin, receipts) {
  await admin.put(`${path('plain')}/subscription/sub`);
  await admin.put(`${path('plain')}/subscription/sub/properties`, { team: 'billing' });
  receipts.plain = await (await client.producer(topic('plain'))).sendAll(numbered(3), () => DETAILS);
  receipts.unread = await (await client.producer(topic(ODD_NAME))).sendAll(numbered(3));

  await admin.put(`${path('grown')}/partitions`, 2);
  await admin.put(`${path('grown')}/subscription/sub`);
  await admin.post(`${path('grown')}/partitions`, 4);
  await admin.post(`${path('grown')}/permissions/auditor`, ['consume']);
  // The last partition stays untouched.
  for (const index of numbered(3))
    await (await client.producer(topic(`grown-partition-${index}`))).send(index);

  const keyed = await client.producer(topic('compacted'));
  const put = ([partitionKey, value]) => keyed.send(value, { partitionKey });
  for (const pair of ['a=1', 'b=2', 'a=3', 'c=4', 'c=']) await put(pair.split('='));
  await admin.put(`${path('compacted')}/compaction`);
  await expect.poll(() => admin.get(`${path('compacted')}/compaction`)).toMatchObject({ status: 'SUCCESS' });
  await put(['b', '5']);

  await admin.put(path('trimmed'));
  const trimmed = await client.producer(topic('trimmed'));
  await trimmed.sendAll(numbered(5));
  await admin.delete(`${path('trimmed')}/truncate`);
  receipts.trimmed = [await trimmed.send('after')];

  await (await client.producer(topic('terminated'))).sendAll(numbered(2));
  await admin.post(`${path('terminated')}/terminate`);

  const gaps = await client.consumer(topic('gaps'), { type: 'Shared', permits: 0 });
  const ids = await (await client.producer(topic('gaps'))).sendAll(numbered(GAPS_COUNT), () => ({
    publishTime: 1,
  }));
  await gaps.ack(ids.filter((_, index) => !isGap(index)));
}

async function fillState(client, admin, receipts) {
  receipts.plain.push(
    ...(await (await client.producer(topic('plain'))).sendAll(numbered(2, 3), () => DETAILS)),
  );
  await (await client.consumer(topic('plain'))).ackCumulative(receipts.plain[1]);

  const batches = await client.consumer(topic('batches'), { type: 'Shared' });
  const batch = buildBatch(numbered(3).map((value) => ({ value: Buffer.from(value) })));
  const batcher = await client.producer(topic('batches'));
  const partlyAcked = await batcher.send(batch, { batchSize: 3 });
  await batcher.send(await compress('LZ4', batch), {
    batchSize: 3,
    compression: 1,
    uncompressedSize: batch.length,
  });
  await batches.ack({ ...partlyAcked, ackSet: [0b101] });

  await client.consumer(topic('delayed'), { type: 'Shared' });
  const delayer = await client.producer(topic('delayed'));
  await delayer.send('later', { deliverAtTime: Date.now() + DAY_MS });
  await delayer.send('now');

  await admin.put(path('once'));
  await admin.post(`${path('once')}/deduplicationEnabled`, true);
  await (await client.producer(topic('once'), { producerName: 'till' })).send('first', { sequenceId: 41 });

  const exclusive = await client.producer(topic('exclusive'), { accessMode: 1 });
  await exclusive.close();
  receipts.topicEpoch = (await client.producer(topic('exclusive'), { accessMode: 1 })).success.topicEpoch;

  await fillTransactions(client, receipts);

  receipts.deleted = await (await client.producer(topic('deleted'))).send('gone');
  await admin.delete(`${path('deleted')}?force=true`);
}

async function fillTransactions(client, receipts) {
  const input = await client.consumer(topic('input'), { type: 'Shared' });
  const inputs = await (await client.producer(topic('input'))).sendAll(numbered(5));
  await client.consumer(topic('output'));
  const output = await client.producer(topic('output'));
  receipts.openTransactions = [];
  for (const [index, fate] of ['commit', 'abort', 'open', 'open'].entries()) {
    const transaction = await begin(client, DAY_MS);
    await transaction.send(output, topic('output'), `${fate} ${index}`);
    await transaction.ack(input, topic('input'), inputs[index]);
    if (fate === 'open') receipts.openTransactions.push(transaction.id);
    else await transaction[fate]();
  }
  await output.send('outside');
}
