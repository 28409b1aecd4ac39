import { expect, test } from 'vitest';
import { topicPath } from '../support/connected.js';
import { numbered, wireClient } from '../support/wire-client.js';
import { NAMESPACE, refusal, TOPIC, withStoppedClock } from './fixture.js';

const shared = (client, subscription = 'sub') => client.consumer('x', { type: 'Shared', subscription });

test.each([
  ['maxProducersPerTopic', 'maxProducers', (client) => client.producer('x'), 'ProducerBusy'],
  ['maxConsumersPerTopic', 'maxConsumers', (client, turn) => shared(client, `s${turn}`), 'ConsumerBusy'],
  ['maxConsumersPerSubscription', 'maxConsumersPerSubscription', (client) => shared(client), 'ConsumerBusy'],
  [
    'maxSubscriptionsPerTopic',
    'maxSubscriptionsPerTopic',
    (client, turn) => shared(client, `s${turn}`),
    'NotAllowedError',
  ],
])(
  '%s holds from the namespace, is overruled by the topic, and returns when that is removed',
  async (ofNamespace, ofTopic, attach, code) => {
    const { client, admin, set } = await withStoppedClock();
    await set(`${NAMESPACE}/${ofNamespace}`, 1);
    await attach(client, 0);
    await expect(attach(client, 1)).rejects.toMatchObject(refusal(code, 'max'));
    await set(`${TOPIC}/${ofTopic}`, 5);
    await attach(client, 1);
    await admin.delete(`${TOPIC}/${ofTopic}`);
    await expect(attach(client, 2)).rejects.toMatchObject({ code });
  },
);

test('maxTopicsPerNamespace counts partitions, on every way in', async () => {
  const { client, admin, set } = await withStoppedClock();
  await set(`${NAMESPACE}/maxTopicsPerNamespace`, 3);
  expect((await admin.put(`${topicPath('p')}/partitions`, 3)).status).toBe(412);
  expect((await admin.put(`${topicPath('p')}/partitions`, 2)).status).toBe(204);
  expect((await admin.post(`${topicPath('p')}/partitions`, 3)).status).toBe(412);
  await expect(client.producer('y')).rejects.toMatchObject(
    refusal('NotAllowedError', 'maximum number of topics'),
  );
});

test('maxTopicsPerNamespace follows deletions, and topics that were made while it was off', async () => {
  const { admin, set } = await withStoppedClock();
  const create = async (name) => (await admin.put(topicPath(name))).status;
  await set(`${NAMESPACE}/maxTopicsPerNamespace`, 2);
  expect([await create('a'), await create('b')]).toEqual([204, 412]);
  await admin.delete(topicPath('a'));
  expect([await create('b'), await create('c')]).toEqual([204, 412]);
  await admin.delete(`${NAMESPACE}/maxTopicsPerNamespace`);
  expect(await create('c')).toBe(204);
  await set(`${NAMESPACE}/maxTopicsPerNamespace`, 4);
  expect([await create('d'), await create('e')]).toEqual([204, 412]);
});

test.each([
  ['maxSameAddressProducersPerTopic', (client, topic) => client.producer(topic), 'ProducerBusy'],
  [
    'maxSameAddressConsumersPerTopic',
    (client, topic) => client.consumer(topic, { type: 'Shared' }),
    'ConsumerBusy',
  ],
])('%s counts over all connections from an address', async (setting, attach, code) => {
  const { broker, client } = await withStoppedClock({ [setting]: 1 });
  const other = await wireClient(broker);
  const first = await attach(client, 'x');
  await expect(attach(other, 'x')).rejects.toMatchObject(refusal(code, 'max same address'));
  await attach(other, 'y');
  await first.close();
  await attach(other, 'x');
});

test('strictlyVerifySubscriptionName refuses an odd name for a new subscription alone', async () => {
  const { client, admin, set } = await withStoppedClock();
  await (await shared(client, 'old one')).close();
  await set('brokers/configuration/strictlyVerifySubscriptionName/true');
  await expect(shared(client, 'new one')).rejects.toThrow('strictlyVerifySubscriptionName');
  expect((await admin.put(`${TOPIC}/subscription/a%2Fb`)).status).toBe(400);
  await shared(client, 'old one');
  await shared(client, 'a-Z_0=:.');
});

test.each([
  ['maxUnackedMessagesOnConsumer', 4],
  ['maxUnackedMessagesOnSubscription', 2],
])('%s stops delivery until there are acks', async (policy, held) => {
  const { client, set } = await withStoppedClock();
  await set(`${TOPIC}/${policy}`, 2);
  const consumers = [await shared(client), await shared(client)];
  await (await client.producer('x')).sendAll(numbered(10));
  const drainAll = async () => (await Promise.all(consumers.map((consumer) => consumer.drain()))).flat();
  const received = await drainAll();
  expect(received).toHaveLength(held);
  await consumers[0].ack(received[0]);
  expect(await drainAll()).toHaveLength(1);
});

test("a topic's maxMessageSize refuses a larger message alone", async () => {
  const { client, set } = await withStoppedClock();
  await set(`${TOPIC}/maxMessageSize`, 500);
  const producer = await client.producer('x');
  await expect(producer.send(Buffer.alloc(600))).rejects.toMatchObject(
    refusal('NotAllowedError', 'maximum message size'),
  );
  expect(await producer.send(Buffer.alloc(400))).toMatchObject({ entryId: 0 });
});

test('auto-creation of topics and subscriptions follows the policies', async () => {
  const { client, set } = await withStoppedClock();
  await set(`${NAMESPACE}/autoTopicCreation`, {
    allowAutoTopicCreation: true,
    topicType: 'partitioned',
    defaultNumPartitions: 4,
  });
  expect(await client.request('partitionedMetadata', { topic: 'y' })).toMatchObject({ partitions: 4 });
  await set(`${NAMESPACE}/autoTopicCreation`, { allowAutoTopicCreation: false });
  await expect(client.producer('z')).rejects.toMatchObject({ code: 'TopicNotFound' });
  await set(`${NAMESPACE}/autoSubscriptionCreation`, { allowAutoSubscriptionCreation: false });
  await set(`${topicPath('y')}/autoSubscriptionCreation`, { allowAutoSubscriptionCreation: true });
  await expect(client.consumer('x')).rejects.toMatchObject({ code: 'SubscriptionNotFound' });
  await client.consumer('y-partition-3');
});

test('only the enabled subscription types are taken', async () => {
  const { client, set } = await withStoppedClock();
  await set(`${NAMESPACE}/subscriptionTypesEnabled`, ['Failover']);
  await expect(shared(client)).rejects.toMatchObject(refusal('NotAllowedError', 'Shared'));
  await client.consumer('x', { type: 'Failover' });
});

test('required encryption drops and refuses plain producers, and plain messages', async () => {
  const { client, set } = await withStoppedClock();
  const plain = await client.producer('x');
  await set(`${NAMESPACE}/encryptionRequired`, true);
  await expect(client.producer('x')).rejects.toMatchObject(
    refusal('NotAllowedError', 'Encryption is required'),
  );
  const encrypting = await client.producer('x', { encrypted: true });
  await expect(encrypting.send('plain')).rejects.toThrow(/must be encrypted/);
  await encrypting.send('secret', { encryptionKeys: [{ key: 'k', value: Buffer.alloc(4) }] });
  expect(plain.dropped).toBe(true);
});

test('the delayed delivery policy caps a delay, and switching it off frees what waits', async () => {
  const { client, set } = await withStoppedClock();
  await set(`${TOPIC}/delayedDelivery`, { active: true, tickTime: 1000, maxDeliveryDelayInMillis: 500_000 });
  const [consumer, producer] = [await shared(client), await client.producer('x')];
  await expect(producer.send('too late', { deliverAtTime: Date.now() + 600_000 })).rejects.toThrow(
    /max allowed delivery delay/,
  );
  await producer.send('later', { deliverAtTime: Date.now() + 400_000 });
  expect(await consumer.drain()).toEqual([]);
  await set(`${TOPIC}/delayedDelivery`, { active: false, tickTime: 1000 });
  expect(await consumer.receiveValues(1)).toEqual(['later']);
});

const perSecond = (messages, bytes = -1) => ({
  dispatchThrottlingRateInMsg: messages,
  dispatchThrottlingRateInByte: bytes,
  ratePeriodInSecond: 1,
});

test.each([
  ['dispatchRate', perSecond(20), 20],
  ['dispatchRate', perSecond(-1, 20_000), 20],
  ['subscriptionDispatchRate', perSecond(20), 40],
  ['sub/dispatchRate', perSecond(20), 20 + 100],
])('%s %j lets %i through in the first second, and more in the next', async (policy, rate, allowed) => {
  const { client, set, passTime } = await withStoppedClock();
  await set(`${TOPIC}/${policy}`, rate);
  await (await client.producer('x')).sendAll(Array(100).fill(Buffer.alloc(960)));
  const consumers = [await client.consumer('x'), await shared(client, 'other')];
  expect((await Promise.all(consumers.map((consumer) => consumer.drain()))).flat()).toHaveLength(allowed);
  await passTime(1000);
  await expect.poll(() => consumers[0].inbox.length + consumers[1].inbox.length).toBeGreaterThanOrEqual(20);
});

test('a producer over the publish rate is slowed, loses nothing, and holds up no other connection', async () => {
  const { broker, client, set, backlog } = await withStoppedClock();
  await set(`${TOPIC}/publishRate`, { publishThrottlingRateInMsg: 10, publishThrottlingRateInByte: -1 });
  const consumer = await client.consumer('x');
  const producer = await (await wireClient(broker)).producer('x');
  const sentAt = performance.now();
  await producer.sendAll(numbered(12));
  // The eleventh waits a tenth of a second, and the twelfth two more. A lower bound holds on any machine.
  expect(performance.now() - sentAt).toBeGreaterThan(250);
  expect([await consumer.receiveValues(12), await backlog()]).toEqual([numbered(12), 12]);
});

test('the subscribe rate limits one consumer, for its period', async () => {
  const { client, set, passTime } = await withStoppedClock();
  await set(`${NAMESPACE}/subscribeRate`, { subscribeThrottlingRatePerConsumer: 1, ratePeriodInSecond: 10 });
  const subscribe = (consumerName) => client.consumer('x', { type: 'Shared', consumerName });
  await subscribe('a');
  await expect(subscribe('a')).rejects.toThrow(/subscribe rate/);
  await subscribe('b');
  await passTime(10_000);
  await subscribe('a');
});
