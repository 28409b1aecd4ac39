import { expect, test } from 'vitest';
import { murmur3 } from '../../src/protocol/key-hash.js';
import { connected, topicPath, valuesOf } from '../support/connected.js';
import { numbered, wireClient } from '../support/wire-client.js';

const byKey = (keys) => (value) => ({ partitionKey: `key-${value % keys}` });

test('Exclusive takes one consumer, and no type can be mixed in', async () => {
  const { client } = await connected();
  const first = await client.consumer('x');
  await expect(client.consumer('x')).rejects.toMatchObject({ code: 'ConsumerBusy' });
  await expect(client.consumer('x', { type: 'Shared' })).rejects.toMatchObject({ code: 'ConsumerBusy' });
  await first.close();
  await client.consumer('x', { type: 'Shared' });
});

test('Failover hands the unacknowledged messages to the next consumer when a connection dies', async () => {
  const { broker, client } = await connected();
  const doomed = await wireClient(broker);
  const first = await doomed.consumer('x', { type: 'Failover' });
  const second = await client.consumer('x', { type: 'Failover', priorityLevel: 1 });
  await (await client.producer('x')).sendAll(numbered(4));
  await first.ack((await first.receive(4))[1]);
  expect([first.isActive, second.isActive, await second.drain()]).toEqual([true, false, []]);
  doomed.socket.destroy();
  expect(await second.receiveValues(3)).toEqual(['0', '2', '3']);
  expect(second.isActive).toBe(true);
});

test('Failover spreads partitions over the consumers of the best priority', async () => {
  const { client, admin } = await connected();
  await admin.put(`${topicPath('x')}/partitions`, 2);
  const consumers = [];
  for (const partition of [0, 1]) {
    for (const [consumerName, priorityLevel] of [
      ['c', 0],
      ['a', 1],
      ['b', 0],
    ]) {
      consumers.push(
        await client.consumer(`x-partition-${partition}`, { type: 'Failover', consumerName, priorityLevel }),
      );
    }
  }
  await client.ping();
  expect(consumers.map(({ isActive }) => isActive)).toEqual([false, false, true, true, false, false]);
});

test('Failover on a plain topic takes the best priority', async () => {
  const { client } = await connected();
  const join = (priorityLevel) => client.consumer('x', { type: 'Failover', priorityLevel });
  const consumers = [await join(2), await join(0), await join(1)];
  await (await client.producer('x')).send('a');
  expect(await Promise.all(consumers.map((each) => each.drainValues()))).toEqual([[], ['a'], []]);
  await consumers[1].close();
  expect(await consumers[2].receiveValues(1)).toEqual(['a']);
});

test.each([
  ['plain topics', {}, 'x-', 'bababcbcbccb'],
  ['partitions, if asked', { activeConsumerFailoverConsistentHashing: true }, 'x-partition-', 'aaaaabaabaab'],
])('Failover spreads %s by the hash that Pulsar 4.2.4 uses', async (_title, settings, prefix, expected) => {
  const { client, admin } = await connected(settings);
  await admin.put(`${topicPath('x')}/partitions`, 12);
  let winners = '';
  for (const index of numbered(12)) {
    const join = (consumerName) => client.consumer(prefix + index, { type: 'Failover', consumerName });
    const consumers = [await join('b'), await join('a'), await join('c')];
    await client.ping();
    winners += 'bac'[consumers.findIndex(({ isActive }) => isActive)];
  }
  expect(winners).toBe(expected);
});

test('Shared takes turns within a priority, and spills over when permits run out', async () => {
  const { client } = await connected();
  const options = [{ permits: 3 }, { permits: 3 }, { priorityLevel: 1 }];
  const consumers = await Promise.all(
    options.map((option) => client.consumer('x', { type: 'Shared', ...option })),
  );
  await (await client.producer('x')).sendAll(numbered(8));
  expect(await Promise.all(consumers.map((consumer) => consumer.drainValues()))).toEqual([
    ['0', '2', '4'],
    ['1', '3', '5'],
    ['6', '7'],
  ]);
});

test('permits count the messages of a batch, and may go below zero', async () => {
  const { client } = await connected();
  await (await client.producer('x')).sendAll(numbered(3), () => ({ batchSize: 10 }));
  const consumer = await client.consumer('x', { permits: 1 });
  expect(await consumer.drainValues()).toEqual(['0']);
  consumer.flow(9);
  expect(await consumer.drain()).toEqual([]);
  consumer.flow(1);
  expect(await consumer.drainValues()).toEqual(['1']);
});

test.each([
  { type: 'Exclusive', permits: 5, batches: 5 },
  { type: 'Failover', permits: 5, batches: 5 },
  { type: 'Exclusive', permits: 200, batches: 100 },
  { type: 'Exclusive', permits: 200, batches: 8, batchBytes: 512 * 1024 },
  { type: 'Exclusive', permits: 5, batches: 1, settings: { preciseDispatcherFlowControl: true } },
  { type: 'Shared', permits: 5, batches: 1 },
])('a consumer is sent beyond its permits only within bounds: %j', async (given) => {
  const { client } = await connected(given.settings);
  const values = Array(given.batches + 5).fill(Buffer.alloc(given.batchBytes ?? 1));
  await (await client.producer('x')).sendAll(values, () => ({ batchSize: 200 }));
  const consumer = await client.consumer('x', { type: given.type, permits: given.permits });
  await consumer.receive(given.batches);
  expect(await consumer.drain()).toEqual([]);
  // It owes permits for all that it got.
  consumer.flow(200 * given.batches - given.permits);
  expect(await consumer.drain()).toEqual([]);
  consumer.flow(1);
  expect(await consumer.receive(1)).toHaveLength(1);
});

test('a consumer at the unacknowledged limit waits for its acks, or for a higher limit', async () => {
  const { client, admin } = await connected({ maxUnackedMessagesPerConsumer: 3 });
  await (await client.producer('x')).sendAll(numbered(10));
  const consumer = await client.consumer('x', { type: 'Shared' });
  const held = await consumer.drain();
  expect(await consumer.request('consumerStats')).toMatchObject({
    unackedMessages: 3,
    blockedOnUnacked: true,
    msgBacklog: 10,
  });
  await consumer.ack(held[0]);
  expect(await consumer.drainValues()).toEqual(['3']);
  await admin.post('brokers/configuration/maxUnackedMessagesPerConsumer/0');
  expect(await consumer.drainValues()).toEqual(numbered(6, 4));
});

test('a delayed message waits on Shared, and not on Exclusive', async () => {
  const { client } = await connected();
  const shared = await client.consumer('x', { type: 'Shared' });
  const exclusive = await client.consumer('x', { subscription: 'exclusive' });
  const producer = await client.producer('x');
  const soon = Date.now() + 200;
  await producer.send('next year', { deliverAtTime: soon + 3e10 });
  await producer.send('now');
  await producer.send('soon', { deliverAtTime: soon });
  expect(await exclusive.receiveValues(3)).toEqual(['next year', 'now', 'soon']);
  expect(await shared.receiveValues(2)).toEqual(['now', 'soon']);
  expect(Date.now()).toBeGreaterThanOrEqual(soon);
  expect(await shared.drain()).toEqual([]);
});

test.each([
  ['skip_all', 0],
  ['expireMessages/0', 0],
  ['skip/2', 3],
])('after %s, %i of five delayed messages count as delayed', async (action, left) => {
  const { client, admin } = await connected();
  const consumer = await client.consumer('x', { type: 'Shared' });
  const earlier = { publishTime: Date.now() - 1000, deliverAtTime: Date.now() + 3_600_000 };
  await (await client.producer('x')).sendAll(numbered(5), () => earlier);
  await consumer.drain();
  const stats = async () => (await admin.get(`${topicPath('x')}/stats`)).body.subscriptions.sub;
  expect((await stats()).msgDelayed).toBe(5);
  expect((await admin.post(`${topicPath('x')}/subscription/sub/${action}`)).status).toBe(204);
  expect(await stats()).toMatchObject({ msgDelayed: left, msgBacklog: left });
});

test('the chunks of a message go to one Shared consumer', async () => {
  const { client } = await connected();
  const consumers = [
    await client.consumer('x', { type: 'Shared' }),
    await client.consumer('x', { type: 'Shared' }),
  ];
  const chunks = ['a0', 'a1', 'b0', 'b1', 'a2', 'b2'];
  await (await client.producer('x')).sendAll(chunks, ([id, index]) => ({
    chunkedMessageId: id,
    chunkIndex: Number(index),
    chunkCount: 3,
  }));
  expect(await Promise.all(consumers.map((consumer) => consumer.drainValues()))).toEqual([
    ['a0', 'a1', 'a2'],
    ['b0', 'b1', 'b2'],
  ]);
});

test('Key_Shared keeps a key with one consumer, and a full consumer holds up only its own keys', async () => {
  const { client } = await connected();
  const quick = await client.consumer('x', { type: 'Key_Shared' });
  const full = await client.consumer('x', { type: 'Key_Shared', permits: 0 });
  await (await client.producer('x')).sendAll(numbered(400), byKey(20));
  const early = await quick.drain();
  full.flow(1000);
  const late = await full.drain();
  const keysOf = (messages) => new Set(messages.map(({ metadata }) => metadata.partitionKey));
  expect([early.length > 0, late.length > 0, early.length + late.length]).toEqual([true, true, 400]);
  expect(keysOf(early).size + keysOf(late).size).toBe(20);
  expect(valuesOf(late)).toEqual(valuesOf(late).toSorted((a, b) => a - b));
});

test.each(['acks', 'leaves'])('a key that moves waits until its old consumer %s', async (how) => {
  const { client } = await connected();
  const producer = await client.producer('x');
  const old = await client.consumer('x', { type: 'Key_Shared' });
  await producer.sendAll(numbered(20), byKey(20));
  const held = await old.receive(20);
  const joined = await client.consumer('x', { type: 'Key_Shared' });
  await producer.sendAll(numbered(20, 20), byKey(20));
  const stayed = await old.drain();
  expect([stayed.length < 20, await joined.drain()]).toEqual([true, []]);
  await (how === 'acks' ? old.ack(held) : old.close());
  const moved = numbered(20, 20).filter((value) => !valuesOf(stayed).includes(value));
  expect(await joined.drainValues()).toEqual(how === 'acks' ? moved : numbered(40));
});

test('sticky ranges choose the consumer, and may not overlap', async () => {
  const { client } = await connected();
  const sticky = (start, end) =>
    client.consumer('x', { type: 'Key_Shared', keyShared: { sticky: true, hashRanges: [{ start, end }] } });
  const low = await sticky(0, 30_000);
  await expect(sticky(30_000, 40_000)).rejects.toMatchObject({ code: 'ConsumerAssignError' });
  await expect(sticky(40_000, 65_536)).rejects.toMatchObject({ code: 'ConsumerAssignError' });
  await expect(client.consumer('x', { type: 'Key_Shared' })).rejects.toMatchObject({ code: 'ConsumerBusy' });
  await (await client.producer('x')).sendAll(numbered(50), (value) => ({
    partitionKey: 'same',
    orderingKey: Buffer.from(value),
  }));
  const isLow = (value) => murmur3(Buffer.from(value)) % 65_536 <= 30_000;
  expect(await low.drainValues()).toEqual(numbered(50).filter(isLow));
  expect(await (await sticky(30_001, 65_535)).drainValues()).toEqual(
    numbered(50).filter((value) => !isLow(value)),
  );
});

test('unsubscribing forgets the position, and needs force while others are connected', async () => {
  const { client } = await connected();
  await (await client.producer('x')).send('a');
  const leaver = await client.consumer('x', { type: 'Shared' });
  const other = await client.consumer('x', { type: 'Shared', permits: 0 });
  await expect(leaver.request('unsubscribe')).rejects.toThrow(/shared consumer/);
  await leaver.ack(await leaver.receive());
  await leaver.request('unsubscribe', { force: true });
  expect(other.dropped).toBe(true);
  expect(await (await client.consumer('x')).receiveValues(1)).toEqual(['a']);
});

test('a consumer that does not read its socket is sent little, and gets the rest once it reads', async () => {
  const { broker, client, admin } = await connected();
  const frozen = await wireClient(broker);
  const consumer = await frozen.consumer('x');
  await frozen.ping();
  frozen.socket.pause();
  await (await client.producer('x')).sendAll(Array(60).fill(Buffer.alloc(1 << 20)));
  expect((await admin.get(`${topicPath('x')}/stats`)).body.msgOutCounter).toBeLessThan(30);
  frozen.socket.resume();
  expect(await consumer.receive(60)).toHaveLength(60);
});

test('a consumer that subscribes again under its id starts over, as its client has emptied its queue', async () => {
  const { client } = await connected();
  await (await client.producer('x')).sendAll(['a', 'b']);
  const consumer = await client.consumer('x');
  await consumer.ack((await consumer.receive(2))[0]);
  await consumer.request('subscribe', { topic: 'x', subscription: 'sub', subType: 0 });
  expect(await consumer.drainValues()).toEqual([]);
  consumer.flow(10);
  expect(await consumer.receiveValues(1)).toEqual(['b']);
});

test('a broker that stops closes its sockets, and sends no second reason to reconnect', async () => {
  const { broker, client } = await connected();
  await client.producer('x');
  await client.consumer('x');
  await broker.close();
  await client.closed;
  expect(client.frames.filter(({ name }) => name.startsWith('close'))).toEqual([]);
});
