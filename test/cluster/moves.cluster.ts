import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { topicPath } from '../support/connected.js';
import { numbered, wireClient } from '../support/wire-client.js';
import { clientAtOwner, cluster, member, nameAt, ownerOf, untilAcquainted } from './brokers.js';
import { freshDatabase, query } from './database.js';
import { startLink } from './storage/link.js';

const COMMITS_TO_CATALOG =
  "datname = current_database() AND state = 'active' AND query LIKE 'CALL geminga.commit_catalog%'";

/** Leaves '1' and '3' unacknowledged. */
async function partlyConsumed(client, name) {
  const consumer = await client.consumer(name, { type: 'Shared' });
  const producer = await client.producer(name, { producerName: 'p' });
  await producer.sendAll(numbered(4));
  const [first, , third] = await consumer.receive(4);
  await consumer.ack([first, third]);
  return producer;
}

async function backlogOf(brokers, name) {
  return (await (await clientAtOwner(brokers, name)).consumer(name)).receiveValues(2);
}

test('unload moves a topic, with its cursors and its record of duplicates', async () => {
  const { brokers } = await cluster(2, { brokerDeduplicationEnabled: true });
  const [from, to] = brokers;
  const name = await nameAt(brokers, from);
  const producer = await partlyConsumed(await wireClient(from), name);
  expect((await to.relayed('PUT', `${topicPath(name)}/unload`)).status).toBe(204);
  await expect.poll(() => producer.dropped).toBe(true);
  expect([await ownerOf(brokers, name), await ownerOf([to, from], name)]).toEqual([to, to]);
  expect(await backlogOf(brokers, name)).toEqual(['1', '3']);
  const again = await (await wireClient(to)).producer(name, { producerName: 'p' });
  expect(Number(again.success.lastSequenceId)).toBe(3);
});

test('a new broker takes its share and leaves the rest alone, and gives it back when it stops', async () => {
  // Were the topics to wait for a lease to run out, the test would time out.
  const settings = { clusterLeaseMillis: 20_000 };
  const { store, brokers } = await cluster(1, settings);
  const [first] = brokers;
  await first.admin.put(`${topicPath('t')}/partitions`, 6);
  const names = numbered(6).map((index) => `t-partition-${index}`);
  const client = await wireClient(first);
  const producers = await Promise.all(names.map((name) => partlyConsumed(client, name)));

  const newcomer = await member(store, settings);
  await expect.poll(() => producers.filter(({ dropped }) => dropped).length).toBe(3);
  const moved = names.filter((_, index) => producers[index].dropped);
  for (const name of moved) {
    await expect.poll(() => ownerOf([first, newcomer], name)).toBe(newcomer);
    expect(await backlogOf([first, newcomer], name)).toEqual(['1', '3']);
  }
  for (const producer of producers) if (!producer.dropped) await producer.send('undisturbed');

  await newcomer.close();
  for (const name of moved) expect(await (await client.consumer(name)).receiveValues(2)).toEqual(['1', '3']);
});

test('a late deletion for inactivity spares a topic that another broker has served since', async () => {
  const { store, brokers } = await cluster(2, { retentionCheckIntervalInSeconds: 1 });
  const [from, to] = brokers;
  const name = await nameAt(brokers, from);
  await from.admin.put(topicPath(name));
  await from.admin.post(`${topicPath(name)}/inactiveTopicPolicies`, {
    inactiveTopicDeleteMode: 'delete_when_no_subscriptions',
    maxInactiveDurationSeconds: 2,
    deleteWhileInactive: true,
  });
  const blocker = new pg.Client({ connectionString: store });
  await blocker.connect();
  onTestFinished(() => blocker.end());
  await blocker.query("BEGIN; SELECT FROM geminga.counters WHERE name = 'revision' FOR UPDATE");
  const commitsUnderWay = async () =>
    (await query(store, `SELECT FROM pg_stat_activity WHERE ${COMMITS_TO_CATALOG}`)).length;
  await expect.poll(commitsUnderWay).toBe(1);

  expect((await from.admin.put(`${topicPath(name)}/unload`)).status).toBe(204);
  const client = await wireClient(to);
  await (await client.producer(name)).send('sent meanwhile');
  await blocker.query('COMMIT');
  await expect.poll(commitsUnderWay).toBe(0);
  expect(await (await client.consumer(name)).drainValues()).toEqual(['sent meanwhile']);
});

/** While `late` has a row, that makes every broker but the first look as if it had missed its last renewals. */
const LATE_RENEWALS = `CREATE TABLE late AS SELECT;
  CREATE FUNCTION backdate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF NEW.id > 1 AND EXISTS (SELECT FROM late) THEN NEW.renewed_at := clock_timestamp() - NEW.lease * 0.31; END IF;
    RETURN NEW;
  END $$;
  CREATE TRIGGER backdate BEFORE INSERT OR UPDATE ON geminga.members FOR EACH ROW EXECUTE FUNCTION backdate()`;

test.each(['when it is first seen', 'while topics are placed'])(
  'a broker that has missed renewals %s gets its share once it is back',
  async (when) => {
    const isNew = when === 'when it is first seen';
    const { store, brokers } = await cluster(1);
    const [first] = brokers;
    if (!isNew) await untilAcquainted([first, await member(store)]);
    await query(store, LATE_RENEWALS);
    if (isNew) await member(store);
    const isLate = 'SELECT FROM geminga.members WHERE id = 2 AND renewed_at < now() - lease * 0.3';
    await expect.poll(() => query(store, isLate)).toHaveLength(1);
    // The first broker sees the others when it renews.
    const renewal = () => query(store, 'SELECT renewed_at::text FROM geminga.members WHERE id = 1');
    await expect.poll(renewal).not.toEqual(await renewal());
    await first.admin.put(`${topicPath('t')}/partitions`, 6);
    const client = await wireClient(first);
    const producers = await Promise.all(numbered(6).map((index) => client.producer(`t-partition-${index}`)));

    await query(store, 'DELETE FROM late');
    await expect.poll(() => producers.filter(({ dropped }) => dropped).length).toBe(3);
  },
);

test('a broker that loses the database stops serving, says so, and comes back by itself', async () => {
  const settings = { clusterLeaseMillis: 2000 };
  const store = await freshDatabase();
  const link = await startLink(store);
  const brokers = [await member(store, settings), await member(link.url, settings)];
  const [healthy, cutOff] = brokers;
  await untilAcquainted(brokers);
  const name = await nameAt(brokers, cutOff);
  const client = await wireClient(cutOff);
  await partlyConsumed(client, name);

  link.goDark();
  await client.closed;
  expect(await cutOff.admin.get('brokers/ready')).toEqual({
    status: 503,
    body: { reason: 'The broker has lost its database, and serves nothing until it is back' },
  });
  await expect.poll(() => ownerOf(brokers, name)).toBe(healthy);
  expect(await backlogOf(brokers, name)).toEqual(['1', '3']);
  await healthy.admin.post('brokers/configuration/strictTopicNameEnabled/true');

  link.heal();
  await expect.poll(async () => (await cutOff.admin.get('brokers/ready')).status).toBe(200);
  await expect.poll(() => ownerOf(brokers, name)).toBe(cutOff);
  expect(await backlogOf(brokers, name)).toEqual(['1', '3']);
  const running = async () => (await cutOff.admin.get('brokers/configuration/runtime')).body;
  await expect.poll(running).toMatchObject({ strictTopicNameEnabled: 'true' });
});
