import { expect, test } from 'vitest';
import { buildBatch } from '../../src/protocol/batch.js';
import { compress } from '../../src/protocol/compression.js';
import { splitEntry } from '../support/split-entry.js';

const metadata = { producerName: 'p', sequenceId: 10, publishTime: 1 };
const members = [
  { value: Buffer.from('one'), partitionKey: 'k', properties: [{ key: 'a', value: 'b' }], eventTime: 5 },
  { value: Buffer.alloc(0), nullValue: true, nullPartitionKey: true },
  { value: Buffer.from('three'), orderingKey: Buffer.from('o'), sequenceId: 99 },
];

test('splits a compressed batch into what went in', async () => {
  const plain = buildBatch(members);
  const messages = await splitEntry({
    metadata: { ...metadata, batchSize: 3, compression: 1, uncompressedSize: plain.length },
    body: await compress('LZ4', plain),
  });
  expect(messages).toMatchObject(members);
  expect(messages.map(({ batchIndex }) => batchIndex)).toEqual([0, 1, 2]);
  expect(messages.map(({ sequenceId }) => sequenceId)).toEqual([10, 11, 99]);
});

test('an entry that is no batch is one message, with its own key', async () => {
  const body = Buffer.from('x');
  expect(await splitEntry({ metadata: { ...metadata, partitionKey: 'k' }, body })).toMatchObject([
    { value: body, partitionKey: 'k', batchIndex: -1, sequenceId: 10 },
  ]);
});

test.each([{ encryptionKeys: [{ key: 'k', value: Buffer.alloc(1) }], batchSize: 2 }, { chunkCount: 2 }])(
  'leaves an encrypted body or a chunk untouched',
  async (fields) => {
    const body = Buffer.from('sealed');
    const messages = await splitEntry({ metadata: { ...metadata, compression: 3, ...fields }, body });
    expect(messages).toMatchObject([{ value: body, batchIndex: -1 }]);
  },
);

test('refuses a batch that is cut anywhere, or miscounted', async () => {
  const plain = buildBatch(members);
  const split = (batchSize: number, body: Buffer) =>
    splitEntry({ metadata: { ...metadata, batchSize }, body });
  for (let length = 0; length < plain.length; length++) {
    await expect(split(3, plain.subarray(0, length))).rejects.toThrow('Malformed batch');
  }
  for (const count of [0, -1, 4, 2 ** 31 - 1])
    await expect(split(count, plain)).rejects.toThrow('Malformed batch');
});
