import { describe, expect, test } from 'vitest';
import { wireClient } from '../support/wire-client.js';
import { DONE, ok, refused, restBroker, TOPICS } from './rest-broker.js';

describe.each(['persistent', 'non-persistent'])('%s topics', (domain) => {
  const path = `${domain}/public/default`;
  const full = (...names: string[]) => names.map((name) => `${domain}://public/default/${name}`);

  test('are created, listed, grown and deleted', async () => {
    const { admin } = await restBroker();
    expect(await admin.put(`${path}/x`, { a: 'b' })).toEqual(DONE);
    expect(await admin.put(`${path}/p/partitions`, 1)).toEqual(DONE);
    expect(await admin.post(`${path}/p/partitions`, 2)).toEqual(DONE);
    expect(await admin.get(path)).toEqual(ok(full('p-partition-0', 'p-partition-1', 'x')));
    expect(await admin.get(`${path}/partitioned`)).toEqual(ok(full('p')));
    expect(await admin.get(`${path}/p/partitions`)).toEqual(ok({ partitions: 2, deleted: false }));
    expect(await admin.get(`${path}/x/partitions`)).toEqual(ok({ partitions: 0, deleted: false }));
    expect(await admin.delete(`${path}/p`)).toEqual(refused(409, 'is a partitioned topic'));
    expect(await admin.delete(`${path}/x/partitions`)).toEqual(refused(409, 'is a non-partitioned topic'));
    expect(await admin.delete(`${path}/x`)).toEqual(DONE);
    expect(await admin.delete(`${path}/p/partitions`)).toEqual(DONE);
    expect(await admin.get(path)).toEqual(ok([]));
    for (const answer of [
      admin.delete(`${path}/x`),
      admin.delete(`${path}/p/partitions`),
      admin.get(`${path}/p/partitions`),
      admin.put(`${domain}/public/missing/x`),
      admin.get(`${domain}/public/missing`),
    ])
      expect(await answer).toEqual(refused(404));
  });

  test('with a client are deleted only by force', async () => {
    const { broker, admin } = await restBroker();
    const producer = await (await wireClient(broker)).producer(full('x')[0]);
    expect(await admin.delete(`${path}/x`)).toEqual(refused(412));
    expect(await admin.delete(`${path}/x?force=true`)).toEqual(DONE);
    await expect.poll(() => producer.dropped).toBe(true);
  });
});

test('a partition count comes as a number, a string or with properties', async () => {
  const { admin } = await restBroker();
  expect(await admin.put(`${TOPICS}/a/partitions`, '2')).toEqual(DONE);
  expect(await admin.put(`${TOPICS}/b/partitions`, { partitions: 2, properties: null })).toEqual(DONE);
  const metadata = { partitions: 3, properties: { constructor: 'kept' } };
  expect(await admin.put(`${TOPICS}/c/partitions`, metadata)).toEqual(DONE);
  expect(JSON.stringify((await admin.get(`${TOPICS}/c/partitions`)).body.properties)).toBe(
    '{"constructor":"kept"}',
  );
});

test('a wrong partition count changes nothing', async () => {
  const { admin } = await restBroker({ settings: { maxNumPartitionsPerPartitionedTopic: 4 } });
  for (const count of [0, -1, 5])
    expect(await admin.put(`${TOPICS}/p/partitions`, count)).toEqual(refused(406));
  for (const count of [undefined, '1.5', 'two', {}])
    expect(await admin.put(`${TOPICS}/p/partitions`, count)).toEqual(refused(400));
  expect(await admin.post(`${TOPICS}/p/partitions`, 3)).toEqual(refused(409));
  await admin.put(`${TOPICS}/p/partitions`, 2);
  await admin.put(`${TOPICS}/x`);
  for (const count of [1, 5]) expect(await admin.post(`${TOPICS}/p/partitions`, count)).toEqual(refused(422));
  expect(await admin.post(`${TOPICS}/x/partitions`, 3)).toEqual(refused(409, 'not the partitioned topic'));
  expect((await admin.get(TOPICS)).body).toHaveLength(3);
});

test('partition metadata auto-creates only when asked, and only a partitioned topic', async () => {
  const { admin } = await restBroker({ settings: { defaultNumPartitions: 3 } });
  const ask = (name: string) => admin.get(`${TOPICS}/${name}/partitions?checkAllowAutoCreation=true`);
  expect((await ask('x')).body.partitions).toBe(0);
  await admin.post('brokers/configuration/allowAutoTopicCreationType/partitioned');
  expect(await admin.get(`${TOPICS}/x/partitions`)).toEqual(refused(404));
  expect(await admin.get(TOPICS)).toEqual(ok([]));
  expect((await ask('x')).body.partitions).toBe(3);
  await admin.post('brokers/configuration/allowAutoTopicCreation/false');
  expect(await ask('y')).toEqual(refused(404));
});

test("a namespace's list follows the mode, and hides system topics", async () => {
  const { admin } = await restBroker();
  for (const path of [`${TOPICS}/__mine`, `${TOPICS}/__change_events`, `non-${TOPICS}/n`])
    await admin.put(path);
  const list = async (query: string) =>
    (await admin.get(`namespaces/public/default/topics${query}`)).body.map((name) => name.split('/').at(-1));
  expect(await list('')).toEqual(['__mine']);
  expect(await list('?mode=NON_PERSISTENT')).toEqual(['n']);
  expect(await list('?mode=ALL&includeSystemTopic=true')).toEqual(['n', '__change_events', '__mine']);
  expect(await admin.get('namespaces/public/default/topics?mode=some')).toEqual(refused(400, 'mode'));
});

test('of racing creations of one name, exactly one succeeds', async () => {
  const { admin } = await restBroker();
  const answers = await Promise.all(
    Array.from({ length: 20 }, (_, index) =>
      index % 2 ? admin.put(`${TOPICS}/x`) : admin.put(`${TOPICS}/x/partitions`, index + 1),
    ),
  );
  expect(answers.map(({ status }) => status).sort()).toEqual([204, ...Array(19).fill(409)]);
});

test('a lookup gives the URLs, and creates nothing', async () => {
  const { broker, admin } = await restBroker({ settings: { strictTopicNameEnabled: true } });
  for (const name of ['x', 'a%20b']) {
    expect((await admin.get(`/lookup/v2/topic/${TOPICS}/${name}`)).body).toMatchObject({
      brokerUrl: broker.serviceUrl,
      httpUrl: broker.webServiceUrl,
    });
  }
  expect(await admin.get('/lookup/v2/topic/persistent/public/missing/x')).toEqual(refused(404));
  expect(await admin.get(TOPICS)).toEqual(ok([]));
});
