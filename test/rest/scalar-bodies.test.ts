import { expect, test } from 'vitest';
import { wireClient } from '../support/wire-client.js';
import { DONE, ok, refused, restBroker, TOPICS } from './rest-broker.js';

const NAMESPACE = 'namespaces/public/default';
const TOPIC = `${TOPICS}/t`;

test('the string "true" switches encryption on', async () => {
  const { broker, admin } = await restBroker();
  expect(await admin.post(`${NAMESPACE}/encryptionRequired`, 'true')).toEqual(DONE);
  await expect((await wireClient(broker)).producer('t')).rejects.toThrow(/encrypt/i);
});

test('a scalar may be written in any way that Pulsar takes', async () => {
  const { admin } = await restBroker();
  await admin.put(TOPIC);
  const switches = [
    ['True', true],
    [0, false],
    [7, true],
    [null, false],
    [' true ', true],
    ['', false],
  ];
  const counts = [
    ['5', 5],
    [' +6 ', 6],
    [null, 0],
    [8.9, 8],
    ['', 0],
  ];
  for (const [method, path, pairs] of [
    ['post', `${NAMESPACE}/deduplication`, switches],
    ['post', `${NAMESPACE}/isAllowAutoUpdateSchema`, switches],
    ['post', `${TOPIC}/schemaValidationEnforced`, switches],
    [
      'post',
      `${TOPIC}/deduplicationEnabled`,
      [
        ['false', false],
        [null, ''],
      ],
    ],
    ['post', `${NAMESPACE}/maxProducersPerTopic`, counts],
    ['post', `${TOPIC}/compactionThreshold`, counts],
    [
      'post',
      `${NAMESPACE}/subscriptionAuthMode`,
      [
        [1, 'Prefix'],
        ['0', 'None'],
        [' Prefix', 'Prefix'],
      ],
    ],
    [
      'put',
      `${NAMESPACE}/schemaAutoUpdateCompatibilityStrategy`,
      [
        [1, 'Backward'],
        [4, 'AlwaysCompatible'],
      ],
    ],
    [
      'put',
      `${NAMESPACE}/properties`,
      [
        [
          { a: 1, b: true },
          { a: '1', b: 'true' },
        ],
      ],
    ],
    ['put', `${TOPIC}/properties`, [[{ a: 1.5 }, { a: '1.5' }]]],
    [
      'post',
      `${NAMESPACE}/delayedDelivery`,
      [
        [
          { active: 'true', tickTime: '5' },
          { active: true, tickTime: 5, maxDeliveryDelayInMillis: 0 },
        ],
      ],
    ],
  ]) {
    for (const [given, value] of pairs) {
      expect(await admin[method](path, given), `${path} ${given}`).toEqual(DONE);
      expect(await admin.get(path), `${path} ${given}`).toEqual(ok(value));
    }
  }
});

test('what is no such scalar is refused', async () => {
  const { admin } = await restBroker();
  for (const [path, bodies] of [
    ['encryptionRequired', [undefined, 'yes', '1', 1.5, [true]]],
    ['maxProducersPerTopic', [undefined, '8.9', true, '0x10', 2 ** 31]],
    ['subscriptionAuthMode', ['prefix', 2, -1, 0.5]],
  ]) {
    for (const body of bodies)
      expect(await admin.post(`${NAMESPACE}/${path}`, body), `${path} ${body}`).toEqual(refused(400, path));
  }
  const rounded = Buffer.from('{"id":12345678901234567891}');
  expect(await admin.put(`${NAMESPACE}/properties`, rounded)).toEqual(refused(400, 'properties.id'));
});

test('a position may be "earliest" or "latest", and its numbers may be strings', async () => {
  const { broker, admin } = await restBroker();
  const [, second] = await (await (await wireClient(broker)).producer('t')).sendAll(['a', 'b', 'c']);
  const backlogAfter = async (method, path, body) => {
    expect(await admin[method](`${TOPIC}/subscription/${path}`, body)).toEqual(DONE);
    return (await admin.get(`${TOPIC}/stats`)).body.subscriptions[path[0]].msgBacklog;
  };
  expect(await backlogAfter('put', 'a', 'earliest')).toBe(3);
  expect(await backlogAfter('put', 'b', 'latest')).toBe(0);
  expect((await admin.post(`${TOPIC}/subscription/a/analyzeBacklog`, 'earliest')).body.entries).toBe(3);
  expect(await backlogAfter('post', 'a/resetcursor', 'latest')).toBe(0);
  expect(await backlogAfter('post', 'b/resetcursor', 'earliest')).toBe(3);
  const asText = { ledgerId: `${second.ledgerId}`, entryId: `${second.entryId}`, excluded: 'true' };
  expect(await backlogAfter('post', 'b/resetcursor', asText)).toBe(1);
  expect(await admin.put(`${TOPIC}/subscription/c`, 'newest')).toEqual(refused(400, 'earliest'));
});
