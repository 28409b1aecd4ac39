import { expect, test } from 'vitest';
import { connected, topicPath } from '../support/connected.js';
import { numbered, wireClient } from '../support/wire-client.js';
import { withStoppedClock } from './fixture.js';

const KILOBYTE = 'x'.repeat(1000);

test.each([
  { brokerPublisherThrottlingMaxMessageRate: 20 },
  { brokerPublisherThrottlingMaxByteRate: 20_000 },
])('%j slows the producers of all topics together, and loses nothing', async (settings) => {
  const { broker, client, backlog } = await withStoppedClock(settings);
  await client.consumer('x');
  await (await (await wireClient(broker)).producer('other')).sendAll(Array(19).fill(KILOBYTE));
  const producer = await (await wireClient(broker)).producer('x');
  const sentAt = performance.now();
  await producer.sendAll(Array(3).fill(KILOBYTE));
  // The clock stands still, so the waits add up to 150 ms or more. A lower bound holds on any machine.
  expect(performance.now() - sentAt).toBeGreaterThan(100);
  expect(await backlog()).toBe(3);
});

test.each([
  ['dispatchThrottlingRateInMsg', 10],
  ['dispatchThrottlingRateInByte', 10_000],
])('%s is shared by all topics, and can be lifted while they wait', async (name, rate) => {
  const { client, admin, passTime } = await withStoppedClock({ [name]: rate });
  const consumers = [await client.consumer('x'), await client.consumer('y', { type: 'Shared' })];
  for (const topic of ['x', 'y']) await (await client.producer(topic)).sendAll(Array(15).fill(KILOBYTE));
  const received = () => consumers[0].inbox.length + consumers[1].inbox.length;
  await passTime(0);
  expect(received()).toBe(10);
  await passTime(1000);
  await expect.poll(received).toBe(20);
  expect((await admin.post(`brokers/configuration/${name}/0`)).status).toBe(200);
  await expect.poll(received).toBe(30);
});

test.each(['acknowledges', 'leaves'])(
  'at maxUnackedMessagesPerBroker, those that hold the most wait until one %s',
  async (release) => {
    const { client, admin } = await connected({ maxUnackedMessagesPerBroker: 100 });
    const consumerOf = async (topic, count) => {
      await (await client.producer(topic)).sendAll(numbered(count));
      return client.consumer(topic, { type: 'Shared' });
    };
    const greedy = await consumerOf('greedy', 110);
    const held = await greedy.drain();
    const modest = await consumerOf('modest', 30);
    // A subscription is held back once it has more than 16% of the limit.
    expect([held.length, (await modest.drain()).length]).toEqual([100, 17]);
    const { subscriptions } = (await admin.get(`${topicPath('modest')}/stats`)).body;
    expect(subscriptions.sub.blockedSubscriptionOnUnackedMsgs).toBe(true);
    await (release === 'leaves' ? greedy.close() : greedy.ack(held));
    expect(await modest.receiveValues(13)).toEqual(numbered(13, 17));
  },
);
