import { expect, test } from 'vitest';
import { numbered, wireClient } from '../support/wire-client.js';
import { door } from '../websocket/door.js';
import { clientAtOwner } from './brokers.js';
import { farTopic } from './websocket/door.js';

// The first cases need no cluster. They are here because they wait for seconds.

const MIB = 2 ** 20;
const LARGE = Buffer.alloc(8 * MIB);
const SETTINGS = { maxMessageSize: 9 * MIB, maxSocketBufferSizeInMB: 8 };
const evictionsIn = ({ logs }) => logs.filter(({ reason }) => reason?.includes('maxSocketBufferSizeInMB'));

test('a stalled consumer is closed once another waits for its memory, and loses nothing', async () => {
  const { broker, client } = await door(SETTINGS);
  const frozen = await wireClient(broker);
  await frozen.consumer('x');
  await frozen.ping();
  frozen.socket.pause();
  await (await client.producer('x')).send(LARGE);
  expect(await (await client.reader('x')).receive()).toHaveLength(1);
  expect(evictionsIn(broker)).toHaveLength(1);
  expect(await (await client.consumer('x')).receive()).toHaveLength(1);
});

test('a slow consumer is not taken for a stalled one', async () => {
  const { broker, client } = await door({ ...SETTINGS, maxMessageSize: 32 * MIB });
  const slow = await wireClient(broker);
  const consumer = await slow.consumer('x');
  await slow.ping();
  slow.socket.on('data', () => setTimeout(() => slow.socket.resume(), 20) && slow.socket.pause());
  await (await client.producer('x')).send(Buffer.alloc(30 * MIB));
  await Promise.all([consumer.receive(), (await client.reader('x')).receive()]);
  expect(evictionsIn(broker)).toEqual([]);
});

test.each(['binary', 'websocket'])(
  'half a %s frame holds up no small send, and gives way to a large one',
  async (kind) => {
    const { broker, client, producer } = await door(SETTINGS);
    const halfAFrame = Buffer.alloc(LARGE.length);
    halfAFrame.writeUInt32BE(LARGE.length + 1);
    const { socket } = kind === 'binary' ? await wireClient(broker) : await producer('x');
    await new Promise((written) =>
      kind === 'binary'
        ? socket.write(halfAFrame, written)
        : socket.send(halfAFrame, { fin: false }, written),
    );
    const sender = await client.producer('x');
    await sender.send('small');
    expect(evictionsIn(broker)).toEqual([]);
    await sender.send(LARGE);
    expect(evictionsIn(broker)).toHaveLength(1);
  },
);

test('relayed WebSockets take turns at a small budget, and count against no limit per address', async () => {
  const { brokers, far, reader, consumer } = await farTopic({
    maxSocketBufferSizeInMB: 1,
    brokerMaxConnectionsPerIp: 2,
  });
  const producer = await (await clientAtOwner(brokers, far)).producer(far);
  const receivers = [];
  for (const open of [reader, reader, reader, consumer]) receivers.push(await open(far));
  const values = numbered(6).map((number) => number.repeat(600_000));
  await producer.sendAll(values);
  for (const receiver of receivers)
    expect((await receiver.receive(6)).every(({ value }, index) => value === values[index])).toBe(true);
  await clientAtOwner(brokers, far);
  await expect(clientAtOwner(brokers, far)).rejects.toThrow();
});
