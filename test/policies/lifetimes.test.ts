import { expect, test } from 'vitest';
import { readAll, topicPath } from '../support/connected.js';
import { MINUTE, NAMESPACE, refusal, TOPIC, withStoppedClock } from './fixture.js';

test("retention keeps acknowledged messages for its time, and a topic's wins over its namespace's", async () => {
  const { client, set, passTime } = await withStoppedClock({ managedLedgerMaxEntriesPerLedger: 0 });
  await set(`${NAMESPACE}/retention`, { retentionTimeInMinutes: 10, retentionSizeInMB: -1 });
  await set(`${TOPIC}/retention`, { retentionTimeInMinutes: 30, retentionSizeInMB: -1 });
  for (const topic of ['x', 'y'])
    await (await client.consumer(topic)).ack(await (await client.producer(topic)).send('a'));
  const readable = () => Promise.all(['x', 'y'].map((topic) => readAll(client, topic)));
  await passTime(9 * MINUTE);
  expect(await readable()).toEqual([['a'], ['a']]);
  await passTime(2 * MINUTE);
  expect(await readable()).toEqual([['a'], []]);
  await passTime(20 * MINUTE);
  expect(await readable()).toEqual([[], []]);
});

test("TTL expires messages by the broker's clock, whatever the producer's says", async () => {
  const { client, set, passTime } = await withStoppedClock();
  await set(`${NAMESPACE}/messageTTL`, 100);
  const [consumer, producer] = [
    await client.consumer('x', { type: 'Shared', permits: 0 }),
    await client.producer('x'),
  ];
  await producer.send('old');
  await passTime(MINUTE);
  await producer.send('fresh', { publishTime: 1 });
  await passTime(MINUTE);
  consumer.flow(10);
  expect(await consumer.drainValues()).toEqual(['fresh']);
});

test.each([
  ['producer_exception', 'ProducerBlockedQuotaExceededException'],
  ['producer_request_hold', 'ProducerBlockedQuotaExceededError'],
])('a backlog over its quota, under %s, turns producers away until it is consumed', async (policy, code) => {
  const { client, set, passTime, backlog } = await withStoppedClock();
  await set(`${TOPIC}/backlogQuota`, { limitSize: 5000, policy });
  const [consumer, producer] = [await client.consumer('x'), await client.producer('x')];
  const ids = await producer.sendAll(Array(6).fill(Buffer.alloc(1000)));
  await expect(client.producer('x')).rejects.toMatchObject(refusal(code, 'backlog quota'));
  await passTime(MINUTE);
  expect([producer.dropped, await backlog()]).toEqual([true, 6]);
  await consumer.ackCumulative(ids[2]);
  await (await client.producer('x')).send('room again');
});

test.each([
  ['destination_storage', { limitSize: 4000 }],
  ['message_age', { limitTime: 90 }],
])('eviction by %s drops the oldest of the backlog, and keeps the producer', async (type, limit) => {
  const { client, set, passTime, backlog } = await withStoppedClock();
  await set(`${NAMESPACE}/backlogQuota?backlogQuotaType=${type}`, {
    ...limit,
    policy: 'consumer_backlog_eviction',
  });
  await client.consumer('x', { permits: 0 });
  const producer = await client.producer('x');
  for (let round = 0; round < 2; round++) {
    await producer.sendAll(Array(3).fill(Buffer.alloc(1000)));
    await passTime(MINUTE);
  }
  expect([producer.dropped, await backlog()]).toEqual([false, 3]);
});

test('a topic is deleted as inactive only with no clients, no subscriptions and no retention', async () => {
  const { client, admin, set, passTime } = await withStoppedClock();
  await client.producer('has-producer');
  await (await client.consumer('has-subscription')).close();
  await admin.put(`${topicPath('partitioned')}/partitions`, 1);
  await admin.put(topicPath('retained'));
  await set(`${topicPath('retained')}/retention`, { retentionTimeInMinutes: 60, retentionSizeInMB: -1 });
  const listed = async () =>
    (await admin.get('persistent/public/default')).body.map((name) => name.split('/').at(-1)).sort();
  const kept = ['has-producer', 'has-subscription', 'partitioned-partition-0', 'retained'];
  await passTime(MINUTE / 2);
  expect(await listed()).toEqual([...kept, 'x']);
  await passTime(MINUTE);
  expect(await listed()).toEqual(kept);
  await set('brokers/configuration/brokerDeleteInactivePartitionedTopicMetadataEnabled/true');
  await passTime(60 * MINUTE);
  expect(await listed()).toEqual(kept.slice(0, 2));
});

test('the caught-up mode deletes a topic with no backlog, and the policy can switch deletion off', async () => {
  const { client, admin, set, passTime } = await withStoppedClock();
  const policy = {
    inactiveTopicDeleteMode: 'delete_when_subscriptions_caught_up',
    maxInactiveDurationSeconds: 300,
  };
  await set(`${NAMESPACE}/inactiveTopicPolicies`, { ...policy, deleteWhileInactive: true });
  await set(`${TOPIC}/inactiveTopicPolicies`, { ...policy, deleteWhileInactive: false });
  for (const topic of ['behind', 'caught-up']) await (await client.consumer(topic)).close();
  const producer = await client.producer('behind');
  await Promise.all([producer.send('a'), producer.close()]);
  const count = async () => (await admin.get('persistent/public/default')).body.length;
  await passTime(4 * MINUTE);
  expect(await count()).toBe(3);
  await passTime(2 * MINUTE);
  expect([await count(), (await admin.get(`${topicPath('caught-up')}/stats`)).status]).toEqual([2, 404]);
});

test('a subscription expires by when it last had a consumer, across an unload', async () => {
  const { client, admin, set, passTime } = await withStoppedClock({
    brokerDeleteInactiveTopicsEnabled: false,
  });
  await set(`${NAMESPACE}/subscriptionExpirationTime`, 60);
  await (await client.consumer('x', { subscription: 'early' })).close();
  const late = await client.consumer('x', { subscription: 'late' });
  const names = async () => (await admin.get(`${TOPIC}/subscriptions`)).body;
  await passTime(61 * MINUTE);
  expect(await names()).toEqual(['late']);
  await late.close();
  await passTime(30 * MINUTE);
  await passTime(29 * MINUTE);
  expect(await names()).toEqual(['late']);
  await passTime(2 * MINUTE);
  expect(await names()).toEqual([]);
});
