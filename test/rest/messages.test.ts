import { describe, expect, test } from 'vitest';
import { connected } from '../support/connected.js';
import { DONE, ok, refused, TOPICS } from './rest-broker.js';

const NAMESPACE = 'namespaces/public/default';
const TOPIC = `${TOPICS}/x`;
const SUB = `${TOPIC}/subscription/sub`;

/** `a` to `e`, published at 1000 to 5000, wait for the subscriptions `sub` and `other`. */
async function withBacklog() {
  const { broker, admin, client } = await connected();
  for (const name of ['sub', 'other']) await admin.put(`${TOPIC}/subscription/${name}`);
  const producer = await client.producer('x');
  const ids = await producer.sendAll([...'abcde'], (_, index) => ({ publishTime: 1000 * (index + 1) }));
  const backlogs = async () => {
    const { subscriptions } = (await admin.get(`${TOPIC}/stats`)).body;
    return [subscriptions.sub?.msgBacklog, subscriptions.other?.msgBacklog];
  };
  return { broker, admin, client, producer, ids, backlogs };
}

describe('a cursor', () => {
  test('is skipped, expired and reset, and the other stays', async () => {
    const { admin, client, ids, backlogs } = await withBacklog();
    for (const [action, body, left] of [
      ['skip/2', undefined, 3],
      ['expireMessages/3600', undefined, 3],
      ['expireMessages', ids[2], 2],
      ['expireMessages', { ...ids[2], excluded: true }, 1],
      ['skip_all', undefined, 0],
      ['resetcursor/2000', undefined, 4],
      ['expireMessages/0', undefined, 0],
      ['resetcursor', ids[0], 5],
      ['skip/99', undefined, 0],
      ['resetcursor', { ...ids[2], excluded: true }, 2],
    ]) {
      expect(await admin.post(`${SUB}/${action}`, body), action).toEqual(DONE);
      expect(await backlogs(), action).toEqual([left, 5]);
    }
    expect(await admin.post(`${SUB}/analyzeBacklog`)).toMatchObject(ok({ entries: 2, messages: 2 }));
    expect(await (await client.consumer('x')).receiveValues(2)).toEqual(['d', 'e']);
    expect(await admin.post(`${TOPIC}/all_subscription/expireMessages/0`)).toEqual(DONE);
    expect(await backlogs()).toEqual([0, 0]);
  });

  test('passes over acknowledged entries when it skips or peeks, and internal stats show them', async () => {
    const { admin, client, ids, backlogs } = await withBacklog();
    const log = ids[0].ledgerId;
    await (await client.consumer('x')).ack([ids[0], ids[2]]);
    expect(await admin.get(`${TOPIC}/internalStats`)).toMatchObject(
      ok({
        numberOfEntries: 5,
        lastConfirmedEntry: `${log}:4`,
        cursors: {
          sub: { markDeletePosition: `${log}:0`, individuallyDeletedMessages: `[(${log}:1..${log}:2]]` },
        },
      }),
    );
    expect((await admin.get(`${TOPIC}/internal-info`)).body.cursors.sub.markDelete).toEqual(ids[0]);
    expect(await admin.get(`${TOPIC}/backlog`)).toMatchObject(ok({ totalMessages: 5, messageBacklog: 8 }));
    expect(await admin.get(`${SUB}/position/2`)).toEqual(ok('d'));
    await admin.post(`${SUB}/skip/2`);
    expect(await backlogs()).toEqual([1, 5]);
  });

  test('stays where it is when the request is refused', async () => {
    const { admin, ids, backlogs } = await withBacklog();
    await admin.put(`${TOPICS}/p/partitions`, 2);
    for (const [path, body, refusal] of [
      [`${SUB}/skip/many`, undefined, refused(400, 'count')],
      [`${SUB}/resetcursor`, { ledgerId: 'first', entryId: 0 }, refused(400, 'ledgerId')],
      [`${SUB}/expireMessages`, { ...ids[4], entryId: 5 }, refused(409, 'after the last')],
      [`${TOPIC}/subscription/missing/skip_all`, undefined, refused(404, 'missing')],
      [`${TOPICS}/p/subscription/sub/skip/1`, undefined, refused(405, 'partitioned')],
    ])
      expect.soft(await admin.post(path, body), path).toEqual(refusal);
    expect(await backlogs()).toEqual([5, 5]);
  });
});

describe('a message', () => {
  test('is found by position, id and time, and stays in the backlog', async () => {
    const { admin, ids, backlogs } = await withBacklog();
    const ledger = `ledger/${ids[0].ledgerId}`;
    for (const [path, answer] of [
      ['subscription/sub/position/1', ok('a')],
      ['subscription/sub/position/6', refused(404)],
      ['examinemessage', ok('e')],
      ['examinemessage?initialPosition=earliest&messagePosition=2', ok('b')],
      ['examinemessage?initialPosition=latest&messagePosition=2', ok('d')],
      [`${ledger}/entry/2`, ok('c')],
      [`${ledger}/entry/5`, refused(404)],
      [`${ledger}0/entry/2`, refused(404)],
      ['messageid/1', ok(ids[0])],
      ['messageid/2500', ok(ids[2])],
      ['lastMessageId', ok(ids[4])],
    ])
      expect.soft(await admin.get(`${TOPIC}/${path}`), path).toMatchObject(answer);
    expect(await backlogs()).toEqual([5, 5]);
  });

  test("has its metadata in headers, where users' text stays text", async () => {
    const { admin, client } = await connected();
    const odd = 'a\r\nSet-Cookie: b\0 "€😀';
    const producer = await client.producer('x');
    const { ledgerId } = await producer.send('<script>', {
      producerName: odd,
      publishTime: 1000,
      eventTime: 2n ** 63n - 1n,
      partitionKey: odd,
      properties: [{ key: odd, value: odd }],
    });
    const { body, headers } = await admin.raw('GET', `${TOPIC}/examinemessage`);
    expect(body).toBe('<script>');
    expect(headers).toMatchObject({
      'content-type': 'application/octet-stream',
      'x-pulsar-message-id': `${ledgerId}:0`,
      'x-pulsar-publish-time': '1970-01-01T00:00:01.000Z',
      'x-pulsar-event-time': '9999-12-31T23:59:59.999Z',
      'x-pulsar-producer-name': 'a  Set-Cookie: b  "',
      'x-pulsar-partition-key': Buffer.from(odd).toString('base64'),
      'x-pulsar-partition-key-b64-encoded': 'true',
    });
    expect(JSON.parse(headers['x-pulsar-property'])).toEqual({ [odd]: odd });
    expect(headers).not.toHaveProperty('set-cookie');
  });
});

describe('a topic', () => {
  test.each([TOPIC, NAMESPACE, `${NAMESPACE}/BUNDLE`])(
    'drops its clients and keeps its messages on %s/unload',
    async (base) => {
      const { broker, admin, client, producer } = await withBacklog();
      const lookup = await fetch(`${broker.webServiceUrl}/lookup/v2/topic/${TOPIC}/bundle`);
      expect(await admin.put(`${base.replace('BUNDLE', await lookup.text())}/unload`)).toEqual(DONE);
      await expect.poll(() => producer.dropped).toBe(true);
      expect(await (await client.consumer('x')).receiveValues(5)).toEqual([...'abcde']);
    },
  );

  test('is emptied by truncate, and closed to producers by terminate', async () => {
    const { admin, client, producer, backlogs } = await withBacklog();
    expect(await admin.delete(`${TOPIC}/truncate`)).toEqual(DONE);
    expect(await backlogs()).toEqual([0, 0]);
    expect(await admin.get(`${TOPIC}/examinemessage`)).toEqual(refused(412));
    const last = await producer.send('f');
    expect(await admin.post(`${TOPIC}/terminate`)).toMatchObject(ok(last));
    await expect(client.producer('x')).rejects.toMatchObject({ code: 'TopicTerminatedError' });
    expect(await (await client.consumer('x')).receiveValues(1)).toEqual(['f']);
  });

  test('with partitions is terminated and inspected as a whole', async () => {
    const { admin, client } = await connected();
    await admin.put(`${TOPIC}/partitions`, 2);
    const last = await (await client.producer('x-partition-1')).send('a');
    expect(await admin.post(`${TOPIC}/terminate`)).toEqual(refused(405, 'partitioned'));
    expect(await admin.post(`${TOPIC}/terminate/partitions`)).toMatchObject(
      ok({ 0: { entryId: -1 }, 1: last }),
    );
    expect((await admin.get(`${TOPIC}/partitioned-internalStats`)).body.partitions).toMatchObject({
      'persistent://public/default/x-partition-0': { numberOfEntries: 0, state: 'Terminated' },
      'persistent://public/default/x-partition-1': { numberOfEntries: 1, state: 'Terminated' },
    });
  });
});

test("a namespace's actions reach its unloaded topics, and no other namespace's", async () => {
  const { admin, client, backlogs } = await withBacklog();
  await admin.put('namespaces/public/n');
  await admin.put(`${NAMESPACE}/unload`);
  for (const [path, left] of [
    ['namespaces/public/n/clearBacklog', [5, 5]],
    [`${NAMESPACE}/clearBacklog/sub`, [0, 5]],
    [`${NAMESPACE}/clearBacklog`, [0, 0]],
    [`${NAMESPACE}/unsubscribe/other`, [0, undefined]],
  ]) {
    expect(await admin.post(path), path).toEqual(DONE);
    expect(await backlogs(), path).toEqual(left);
  }
  await client.consumer('x');
  expect(await admin.post(`${NAMESPACE}/unsubscribe/sub`)).toEqual(refused(412, 'connected consumers'));
});
