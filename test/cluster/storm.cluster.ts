import { expect, onTestFinished, test } from 'vitest';
import { startGeminga } from '../../tools/start-geminga.js';
import { adminOf } from '../support/admin.js';
import { topicPath } from '../support/connected.js';
import { numbered, wireClient } from '../support/wire-client.js';
import { member } from './brokers.js';
import { freshDatabase, query } from './database.js';
import { useOfficialClients } from './faults/clients.js';
import { startLink } from './storage/link.js';
import { holdLocks } from './storage/stores.js';

const PRODUCERS = 3900;
const NEW_TOPICS = 200;
const DELAY_MS = 20;
const MAX_CONNECTIONS = 10;

const connect = useOfficialClients();

/** A broker process with default settings, at some distance from its database. */
async function distantBroker() {
  const store = await freshDatabase();
  const link = await startLink(store);
  const broker = await startGeminga({ store: link.url });
  onTestFinished(() => broker.stop('SIGKILL'));
  link.delayBy(DELAY_MS);
  return { store, link, broker, admin: adminOf({ webServiceUrl: broker.webUrl }) };
}

test('3,900 producers of the Java client attach at once, over a few connections and under one lease', async () => {
  const { link, broker, admin } = await distantBroker();
  await admin.put(`${topicPath('wide')}/partitions`, PRODUCERS);
  const client = await connect('java', broker.serviceUrl);
  const before = { ...link.traffic };
  const producer = await client.producer('wide');
  expect(link.traffic.roundTrips - before.roundTrips).toBeLessThan(PRODUCERS);
  // The topic's record is 18 kB, and must not be fetched for each partition.
  expect(link.traffic.replyBytes - before.replyBytes).toBeLessThan(PRODUCERS * 2000);
  expect(await producer.send(['a'])).toHaveLength(1);
  // Each is opened twice, since the first try asks for TLS.
  expect(link.traffic.connections - before.connections).toBeLessThanOrEqual(2 * MAX_CONNECTIONS);
  expect(broker.logTail(Infinity)).not.toMatch(/lost the lease/i);
});

test('producers that each create a topic share their round trips', async () => {
  const { link, broker } = await distantBroker();
  const client = await wireClient(broker);
  const before = link.traffic.roundTrips;
  await Promise.all(numbered(NEW_TOPICS).map((index) => client.producer(`new-${index}`)));
  expect(link.traffic.roundTrips - before).toBeLessThan(NEW_TOPICS * 4);
  expect(broker.logTail(Infinity)).not.toMatch(/lost the lease/i);
});

test('what the database cannot take in time is refused, and the official clients try again', async () => {
  const store = await freshDatabase();
  const broker = await member(store);
  const languages = ['java', 'python'] as const;
  for (const name of [...languages, 'bare']) await broker.admin.put(topicPath(name));
  const clients = await Promise.all(languages.map((language) => connect(language, broker.serviceUrl)));
  const release = await holdLocks(store, 'LOCK geminga.claims IN SHARE MODE');
  const attaching = Promise.all(clients.map((client, index) => client.producer(languages[index])));
  const waiting = () =>
    query(store, "SELECT FROM pg_locks WHERE relation = 'geminga.claims'::regclass AND NOT granted");
  await expect.poll(waiting).not.toEqual([]);
  // It began later than the clients' attempts, so those have been refused too.
  await expect((await wireClient(broker)).producer('bare')).rejects.toMatchObject({
    code: 'ServiceNotReady',
  });
  await release();
  for (const producer of await attaching) expect(await producer.send(['a'])).toHaveLength(1);
  expect(broker.logs.filter(({ level }) => level === 'error')).toEqual([]);
});
