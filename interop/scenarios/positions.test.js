import { setTimeout as sleep } from 'node:timers/promises';
import { expectValues, numbered, take } from '../harness/receiving.js';
import { scenario } from '../harness/scenario.js';

for (const type of ['Exclusive', 'Shared']) {
  scenario(
    `a seek by id on ${type} brings acknowledged messages back`,
    async ({ client, namespace, expect }) => {
      const consumer = await client.consumer(namespace.topic(), { type, inclusive: true });
      const ids = await (await client.producer(namespace.topic())).send(numbered(0, 10));
      await consumer.acknowledge(await take(consumer, 10));
      await namespace.waitForBacklog(namespace.topic(), 0);

      await consumer.seekToId(ids[4]);
      await expectValues(expect, consumer, numbered(4, 10));
    },
  );
}

scenario('a seek by id skips ahead', async ({ client, namespace, expect }) => {
  const consumer = await client.consumer(namespace.topic(), { inclusive: true });
  const ids = await (await client.producer(namespace.topic())).send(numbered(0, 10));
  await take(consumer, 10);

  await consumer.seekToId(ids[7]);
  await expectValues(expect, consumer, numbered(7, 10));
  await consumer.close();
  await expectValues(expect, await client.consumer(namespace.topic()), numbered(7, 10));
});

scenario(
  'a seek by time starts at the first message published since',
  async ({ client, namespace, expect }) => {
    const consumer = await client.consumer(namespace.topic());
    const producer = await client.producer(namespace.topic());
    await producer.send(numbered(0, 5));
    // Keeps the two groups clear of the moment between them, on a clock of whole milliseconds.
    await sleep(20);
    const between = Date.now();
    await sleep(20);
    await producer.send(numbered(5, 10));
    await take(consumer, 10);

    await consumer.seekToTime(between);
    await expectValues(expect, consumer, numbered(5, 10));
    await consumer.seekToTime(1);
    await expectValues(expect, consumer, numbered(0, 10));
  },
);

scenario('the last message id follows the topic', async ({ client, namespace, expect }) => {
  const consumer = await client.consumer(namespace.topic());
  expect((await consumer.lastMessageId()).entry).toBe('-1:-1');

  const single = await (await client.producer(namespace.topic())).send(numbered(0, 3));
  expect((await consumer.lastMessageId()).entry).toBe(single.at(-1).entry);

  const batched = await (await client.producer(namespace.topic(), { batchSize: 10 })).send(numbered(3, 7));
  expect(await consumer.lastMessageId()).toMatchObject({ entry: batched.at(-1).entry, batchIndex: 3 });
});
