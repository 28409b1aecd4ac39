import { expect, test } from 'vitest';
import { topicPath } from '../support/connected.js';
import { numbered, wireClient } from '../support/wire-client.js';
import { door } from '../websocket/door.js';

const MIB = 2 ** 20;
/** More than the kernel takes for a socket that reads nothing. */
const LARGE = Buffer.alloc(8 * MIB);
const SETTINGS = { maxMessageSize: 9 * MIB, maxSocketBufferSizeInMB: 52 };
const STALLED = 8;

test('stalled consumers of both doors are sent only what the budget holds, and a healthy one flows', async () => {
  const { broker, client, consumer, stats } = await door(SETTINGS);
  for (const number of numbered(STALLED / 2)) {
    const frozen = await wireClient(broker);
    await frozen.consumer('x', { subscription: number });
    await frozen.ping();
    frozen.socket.pause();
    (await consumer('x', { subscriptionType: 'Shared' })).socket.pause();
  }
  const healthy = await client.consumer('x', { subscription: 'healthy' });
  const producer = await client.producer('x');
  for (const _ of numbered(2)) {
    await producer.send(LARGE);
    expect((await healthy.receive())[0].body).toHaveLength(LARGE.length);
  }
  const { healthy: _, ...stalled } = (await stats('x')).subscriptions;
  const consumers = Object.values(stalled).flatMap((subscription) => subscription.consumers);
  expect(consumers).toHaveLength(STALLED);
  expect(consumers.filter(({ msgOutCounter }) => msgOutCounter > 0).length).toBeLessThanOrEqual(2);
});

test('many clients pass large messages through a budget that holds only one', async () => {
  const { broker, producer, reader } = await door({ maxSocketBufferSizeInMB: 1 });
  const value = 'x'.repeat(600_000);
  const clients = await Promise.all(numbered(3).map(() => wireClient(broker)));
  const consumers = await Promise.all(clients.map((client) => client.reader('x')));
  const readers = await Promise.all(clients.map(() => reader('x')));
  await Promise.all(
    clients.flatMap((client) => [
      client.producer('x').then((sender) => sender.sendAll([value, value])),
      producer('x').then((sender) => sender.publish([value, value])),
    ]),
  );
  for (const each of [...consumers, ...readers])
    expect((await each.receive(12)).every((message) => message.value === value)).toBe(true);
});

test('a client that asks for large answers and reads none is closed', async () => {
  const { broker, client, admin } = await door();
  const schema = { type: 'STRING', schema: '', properties: { note: 'x'.repeat(60_000) } };
  expect(
    (await admin.post(`schemas/${topicPath('x').replace('persistent/', '')}/schema`, schema)).status,
  ).toBeLessThan(300);
  const greedy = await wireClient(broker);
  greedy.socket.pause();
  for (const number of numbered(2000))
    greedy.out.write('getSchema', { requestId: Number(number), topic: 'x' });
  await expect
    .poll(() => broker.logs.map(({ reason }) => reason), { timeout: 20_000 })
    .toContain('It left too many answers unread');
  await client.ping();
});
