import { expect, test } from 'vitest';
import { connected, valuesOf } from '../support/connected.js';
import { numbered } from '../support/wire-client.js';

const KEYS = numbered(8);

/** Chunk `index` of the two of the message whose key and id are `key`. */
const sendChunk = (producer, key, chunkIndex) =>
  producer.send(`${key}.${chunkIndex}`, {
    partitionKey: key,
    chunkedMessageId: key,
    chunkIndex,
    chunkCount: 2,
  });

/** Like a real client, it acknowledges only whole messages, and gives their keys. */
async function joinChunks(consumer, held = []) {
  held.push(...(await consumer.drain()));
  const chunksOf = (key) => held.filter(({ metadata }) => metadata.chunkedMessageId === key);
  const whole = KEYS.filter((key) => chunksOf(key).length === 2);
  await consumer.ack(whole.flatMap(chunksOf));
  return whole;
}

async function begunOnKeyShared(fields = {}) {
  const { client } = await connected();
  const join = () => client.consumer('x', { type: 'Key_Shared', ...fields });
  const [producer, first] = [await client.producer('x'), await join()];
  for (const key of KEYS) await sendChunk(producer, key, 0);
  return { producer, first, held: await first.receive(8), second: await join() };
}

test.each([false, true])(
  'a consumer that joins Key_Shared between chunks splits no message, and then takes its keys (out of order: %s)',
  async (allowOutOfOrderDelivery) => {
    const keyShared = { sticky: false, allowOutOfOrderDelivery };
    const { producer, first, second, held } = await begunOnKeyShared({ keyShared });
    for (const key of KEYS) await sendChunk(producer, key, 1);
    expect([await joinChunks(first, held), await second.drain()]).toEqual([KEYS, []]);

    await producer.sendAll(KEYS, (partitionKey) => ({ partitionKey }));
    const shares = [await first.drainValues(), await second.drainValues()];
    expect(shares.flat().sort()).toEqual(KEYS);
    expect(shares[1]).not.toEqual([]);
  },
);

test('the messages that a leaver had begun go whole to the next consumer', async () => {
  const { producer, first, second } = await begunOnKeyShared();
  await first.close();
  for (const key of KEYS) await sendChunk(producer, key, 1);
  expect(await joinChunks(second)).toEqual(KEYS);
});

test('a message that its producer never finishes holds up no key', async () => {
  const { producer, first, second } = await begunOnKeyShared();
  await producer.sendAll(KEYS, (partitionKey) => ({ partitionKey }));
  expect([...(await first.drainValues()), ...(await second.drainValues())].sort()).toEqual(KEYS);
});

test.each(['Shared', 'Key_Shared'])('on %s, the unacknowledged limit lets a message finish', async (type) => {
  const { client } = await connected({ maxUnackedMessagesPerConsumer: 1 });
  const [producer, consumer] = [await client.producer('x'), await client.consumer('x', { type })];
  for (const key of ['0', '1']) for (const index of [0, 1]) await sendChunk(producer, key, index);
  expect([await joinChunks(consumer), await joinChunks(consumer)]).toEqual([['0'], ['1']]);
});

test('asking for the last chunk again brings the whole message', async () => {
  const { client } = await connected();
  const [producer, consumer] = [await client.producer('x'), await client.consumer('x', { type: 'Shared' })];
  for (const index of [0, 1]) await sendChunk(producer, 'k', index);
  consumer.redeliver((await consumer.receive(2))[1]);
  expect(valuesOf(await consumer.drain())).toEqual(['k.0', 'k.1']);
});
