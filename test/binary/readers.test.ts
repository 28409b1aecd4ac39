import { expect, test } from 'vitest';
import { connected, topicPath } from '../support/connected.js';
import { EARLIEST, LATEST, numbered } from '../support/wire-client.js';

async function withFiveMessages() {
  const context = await connected();
  const producer = await context.client.producer('x');
  const start = Date.now() - 5 * 60_000;
  const ids = await producer.sendAll(numbered(5), (value) => ({ publishTime: start + value * 60_000 }));
  return { ...context, producer, ids, start };
}

test('a reader starts at the earliest, the latest, an id or a time ago', async () => {
  const { client, producer, ids } = await withFiveMessages();
  const readers = [
    await client.reader('x', EARLIEST),
    await client.reader('x', LATEST),
    await client.reader('x', ids[3]),
    await client.reader('x', LATEST, { rollbackSeconds: 90 }),
  ];
  await producer.send('5');
  expect(await Promise.all(readers.map((reader) => reader.drainValues()))).toEqual([
    numbered(6),
    ['5'],
    numbered(3, 3),
    ['4', '5'],
  ]);
});

test('a closed reader leaves no subscription, and may not share a name with a durable one', async () => {
  const { client, admin } = await withFiveMessages();
  await (await client.consumer('x')).close();
  await expect(client.reader('x', EARLIEST, { subscription: 'sub' })).rejects.toMatchObject({
    code: 'NotAllowedError',
  });
  await (await client.reader('x')).close();
  expect((await admin.get(`${topicPath('x')}/subscriptions`)).body).toEqual(['sub']);
});

test.each([true, false])(
  'a seek closes the consumer first, and its place outlives the reconnect (durable: %s)',
  async (durable) => {
    const { client, ids, start } = await withFiveMessages();
    const subscribe = () => client.consumer('x', { durable, startMessageId: EARLIEST });
    let consumer = await subscribe();
    await consumer.ackCumulative((await consumer.receive(5)).at(-1));
    for (const [target, expected] of [
      [{ messageId: ids[2] }, ['2', '3', '4']],
      [{ messageId: LATEST }, []],
      [{ publishTime: start + 150_000 }, ['3', '4']],
      [{ publishTime: start + 9e9 }, []],
      [{ messageId: EARLIEST }, numbered(5)],
    ]) {
      await consumer.request('seek', target);
      expect(consumer.dropped).toBe(true);
      consumer = await subscribe();
      expect(await consumer.drainValues()).toEqual(expected);
    }
  },
);

test('a seek into a batch keeps the ack set', async () => {
  const { client } = await connected();
  const id = await (await client.producer('x')).send('batch', { batchSize: 3 });
  await (await client.consumer('x')).request('seek', { messageId: { ...id, ackSet: [6] } });
  expect((await (await client.consumer('x')).receive())[0].ackSet).toEqual([6]);
});

test('the last message id carries the batch index and the mark-delete position', async () => {
  const { client } = await connected();
  const [consumer, producer] = [await client.consumer('x'), await client.producer('x')];
  expect(await consumer.request('getLastMessageId')).toMatchObject({
    lastMessageId: { ledgerId: -1, entryId: -1 },
    markDeletePosition: { entryId: -1 },
  });
  const first = await producer.send('a');
  expect((await consumer.request('getLastMessageId')).lastMessageId.batchIndex).toBeUndefined();
  const last = await producer.send('b', { batchSize: 4 });
  await consumer.ack(first);
  expect(await consumer.request('getLastMessageId')).toMatchObject({
    lastMessageId: { ...last, batchIndex: 3 },
    markDeletePosition: first,
  });
});

test('a missing namespace has no topics to match', async () => {
  const { client } = await connected();
  expect(
    (await client.request('getTopicsOfNamespace', { namespace: 'public/missing' })).topics ?? [],
  ).toEqual([]);
});
