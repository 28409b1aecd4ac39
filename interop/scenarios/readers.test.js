import { expectValues, numbered, take } from '../harness/receiving.js';
import { PATIENCE_MS } from '../harness/remote-client.js';
import { scenario } from '../harness/scenario.js';

scenario(
  'a reader at the earliest position gets old and new messages',
  async ({ client, namespace, expect }) => {
    const producer = await client.producer(namespace.topic());
    await producer.send(numbered(0, 10));
    const reader = await client.reader(namespace.topic());
    await producer.send(numbered(10, 15));
    await expectValues(expect, reader, numbered(0, 15));
  },
);

scenario('a reader at the latest position gets only new messages', async ({ client, namespace, expect }) => {
  const producer = await client.producer(namespace.topic());
  await producer.send(numbered(0, 10));
  const reader = await client.reader(namespace.topic(), { position: 'Latest' });
  expect(await reader.hasMessageAvailable()).toBe(false);
  await producer.send(numbered(10, 15));
  await expectValues(expect, reader, numbered(10, 15));
});

scenario(
  'an inclusive reader at the latest position gets the last message',
  async ({ client, namespace, expect }) => {
    await (await client.producer(namespace.topic())).send(numbered(0, 10));
    const reader = await client.reader(namespace.topic(), { position: 'Latest', inclusive: true });
    expect(await reader.hasMessageAvailable()).toBe(true);
    await expectValues(expect, reader, numbered(9, 10));
  },
);

for (const start of [
  { position: 'Earliest' },
  { position: 'Latest' },
  { position: 'Latest', inclusive: true },
]) {
  scenario(
    `a reader of an empty topic has nothing available until a message comes, ${JSON.stringify(start)}`,
    async ({ client, clientName, namespace, expect }) => {
      const reader = await client.reader(namespace.topic(), start);
      expect(await reader.hasMessageAvailable()).toBe(false);
      await (await client.producer(namespace.topic())).send(['first']);
      // Until it has read one, the Go client compares with the latest id that there can be, on Pulsar too.
      if (clientName !== 'go' || start.position === 'Earliest')
        await expect.poll(() => reader.hasMessageAvailable(), { timeout: PATIENCE_MS }).toBe(true);
      await expectValues(expect, reader, ['first']);
      expect(await reader.hasMessageAvailable()).toBe(false);
    },
  );
}

for (const [kind, batchSize] of [['unbatched'], ['batched', 5]]) {
  for (const inclusive of [false, true]) {
    scenario(
      `a reader starts ${inclusive ? 'at' : 'after'} an id, ${kind}`,
      async ({ client, namespace, expect }) => {
        const ids = await (await client.producer(namespace.topic(), { batchSize })).send(numbered(0, 15));
        const reader = await client.reader(namespace.topic(), { from: ids[7], inclusive });
        await expectValues(expect, reader, numbered(inclusive ? 7 : 8, 15));
      },
    );
  }

  scenario(
    `a reader knows whether a message is available, ${kind}`,
    async ({ client, namespace, expect }) => {
      const producer = await client.producer(namespace.topic(), { batchSize });
      const reader = await client.reader(namespace.topic());
      expect(await reader.hasMessageAvailable()).toBe(false);

      await producer.send(numbered(0, 8));
      for (const value of numbered(0, 8)) {
        expect(await reader.hasMessageAvailable(), `before ${value}`).toBe(true);
        expect(await take(reader, 1)).toMatchObject([{ value }]);
      }
      expect(await reader.hasMessageAvailable()).toBe(false);
    },
  );
}
