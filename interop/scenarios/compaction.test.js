import { vi } from 'vitest';
import { drain, expectValues, take } from '../harness/receiving.js';
import { PATIENCE_MS } from '../harness/remote-client.js';
import { scenario } from '../harness/scenario.js';

const JAVA = { clients: ['java'] };
/** The Java client does not compress a batch under 4 KiB. */
const PADDING = ' '.repeat(2000);

/** `a1` sets the key `a`, and a bare `a` deletes it. */
const updates = (text) =>
  text.split(' ').map((word) => ({ key: word[0], value: word.length > 1 ? word + PADDING : undefined }));
const wordsOf = (messages) => messages.map(({ key, value }) => value.trim() || key).join(' ');
const contentsOf = async (view) =>
  (await view.call('tableEntries'))
    .map(([, value]) => value.trim())
    .sort()
    .join(' ');

async function compact(expect, namespace, topic) {
  await namespace.callOn(topic, 'PUT', 'compaction');
  const check = async () =>
    expect((await namespace.callOn(topic, 'GET', 'compaction')).status).toBe('SUCCESS');
  await vi.waitFor(check, { timeout: PATIENCE_MS, interval: 50 });
}

const PRODUCERS = {
  'single messages': {},
  batches: { batchSize: 3 },
  ...Object.fromEntries(
    ['lz4', 'zlib', 'zstd', 'snappy'].map((compression) => [
      `${compression} batches`,
      { batchSize: 3, compression },
    ]),
  ),
};

for (const [kind, options] of Object.entries(PRODUCERS)) {
  scenario(
    `compaction of ${kind} keeps the last value of each key, under its id`,
    async ({ client, namespace, expect }) => {
      const topic = namespace.topic();
      const everything = await client.consumer(topic, { subscription: 'all' });
      const producer = await client.producer(topic, options);
      const ids = await producer.send(updates('a1 b1 c1 a2 d1 b2 c a3 e1'));
      await compact(expect, namespace, topic);
      await producer.send(updates('a4'));

      const consumer = await client.consumer(topic, { readCompacted: true });
      const messages = await drain(consumer, 5);
      expect(wordsOf(messages)).toBe('d1 b2 a3 e1 a4');
      expect(messages.slice(0, 4)).toMatchObject(
        [4, 5, 7, 8].map((at) => ({ id: { entry: ids[at].entry, batchIndex: ids[at].batchIndex } })),
      );
      expect(wordsOf(await drain(everything, 10))).toBe('a1 b1 c1 a2 d1 b2 c a3 e1 a4');
    },
    JAVA,
  );
}

for (const batchSize of [undefined, 4]) {
  scenario(
    `a compacted reader knows its end where ${batchSize ? 'a batch' : 'the topic'} ends in a tombstone`,
    async ({ client, namespace, expect }) => {
      const topic = namespace.topic();
      const producer = await client.producer(topic, { batchSize });
      await producer.send(updates('a1 b1 c1 b'));
      await compact(expect, namespace, topic);
      const reader = await client.reader(topic, { readCompacted: true });
      expect(await reader.hasMessageAvailable()).toBe(true);
      expect(wordsOf(await take(reader, 2))).toBe('a1 c1');
      expect(await reader.hasMessageAvailable()).toBe(false);

      await producer.send(updates('a c'));
      await compact(expect, namespace, topic);
      const ofNothing = await client.reader(topic, { readCompacted: true });
      expect(await ofNothing.hasMessageAvailable()).toBe(false);
      await expectValues(expect, ofNothing, []);
    },
    JAVA,
  );
}

for (const batchSize of [undefined, 3]) {
  scenario(
    `a readCompacted consumer that acknowledges each message clears its backlog, ${batchSize ? 'batched' : 'unbatched'}`,
    async ({ client, namespace, expect }) => {
      const topic = namespace.topic();
      await (await client.consumer(topic)).close();
      await (await client.producer(topic, { batchSize })).send(updates('a1 b1 c1 a2 d1 b2 c2 a3 a4'));
      await compact(expect, namespace, topic);

      const consumer = await client.consumer(topic, { readCompacted: true });
      const messages = await drain(consumer, 4);
      // The Go and Python clients give the removed members of a batch as empty messages.
      expect(wordsOf(messages.filter(({ value }) => value))).toBe('d1 b2 c2 a4');
      await consumer.acknowledge(messages);
      await namespace.waitForBacklog(topic, 0);
    },
    { gemingaOnly: true },
  );
}

scenario(
  'a table view holds the compacted values, and follows later ones',
  async ({ client, namespace, expect }) => {
    const topic = await namespace.createPartitioned(2);
    const producer = await client.producer(topic, { batchSize: 3, compression: 'lz4' });
    await producer.send(updates('a1 b1 c1 d1 a2 b d2'));
    for (const index of [0, 1]) await compact(expect, namespace, `${topic}-partition-${index}`);

    const view = await client.tableView(topic);
    expect(await contentsOf(view)).toBe('a2 c1 d2');
    await producer.send(updates('c e1 a3'));
    expect(await contentsOf(view)).toBe('a3 d2 e1');
  },
  JAVA,
);
