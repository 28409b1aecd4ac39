import { drainAll, numbered, valuesOf } from '../harness/receiving.js';
import { scenario } from '../harness/scenario.js';

scenario(
  'chunked messages of two producers arrive whole and once on Shared',
  async ({ client, namespace, expect }) => {
    const topic = namespace.topic();
    const consumers = await Promise.all([0, 1].map(() => client.consumer(topic, { type: 'Shared' })));
    const values = numbered(0, 6).map((value) => value.repeat(50_000));
    await Promise.all(
      [values.slice(0, 3), values.slice(3)].map(async (share) => {
        const producer = await client.producer(topic, { chunking: true });
        for (const value of share) await producer.send([value]);
      }),
    );

    const received = await drainAll(consumers, values.length);
    const found = valuesOf(received.flat()).map((value) => values.indexOf(value));
    expect(found.sort()).toEqual([0, 1, 2, 3, 4, 5]);
    await Promise.all(consumers.map((consumer, index) => consumer.acknowledge(received[index])));
    await namespace.waitForBacklog(topic, 0);
  },
  { settings: { maxMessageSize: 65_536 } },
);

scenario(
  'keyed chunked messages arrive whole and once while consumers join Key_Shared',
  async ({ client, namespace, expect }) => {
    const topic = namespace.topic();
    const join = () => client.consumer(topic, { type: 'Key_Shared' });
    const consumers = [await join()];
    const values = numbered(0, 8).map((value) => value.repeat(50_000));
    const producers = await Promise.all(values.map(() => client.producer(topic, { chunking: true })));
    const [, ...joiners] = await Promise.all([
      Promise.all(values.map((value, index) => producers[index].send([{ key: String(index), value }]))),
      join(),
      join(),
    ]);
    consumers.push(...joiners);

    const received = await drainAll(consumers, values.length);
    const found = valuesOf(received.flat()).map((value) => values.indexOf(value));
    expect(found.sort()).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
    await Promise.all(consumers.map((consumer, index) => consumer.acknowledge(received[index])));
    await namespace.waitForBacklog(topic, 0);
  },
  { settings: { maxMessageSize: 65_536 } },
);
