import { spawn, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { guardedFolder, serverUser } from '../../tools/server-process.js';
import { startPostgres } from '../../tools/start-postgres.js';
import { topicPath } from '../support/connected.js';
import { numbered, wireClient } from '../support/wire-client.js';
import { member } from './brokers.js';
import { query } from './database.js';
import { countOf } from './storage/stores.js';

const FULL = { code: 'ProducerBlockedQuotaExceededException' };
const MESSAGE_BYTES = 500_000;
/** By default the recent tail, which a trim leaves, is larger than this disk. */
const SETTINGS = { managedLedgerMaxSizePerLedgerMbytes: 1 };

/** A file system of 56 MiB in a private mount namespace, which the server reaches through /proc. */
async function smallDisk(skip): Promise<string> {
  const folder = guardedFolder('geminga-small-', 'none', 'TERM');
  const script = 'mount -t tmpfs -o size=56m,mode=700 tmpfs "$0" && echo mounted && read _';
  const holder = spawn(
    'unshare',
    ['--map-root-user', '--mount', 'sh', '-c', script, folder.path],
    serverUser(),
  );
  onTestFinished(() => {
    holder.stdin.destroy();
    return folder.remove();
  });
  const isMounted = await Promise.race([
    once(holder.stdout, 'data').then(() => true),
    once(holder, 'close').then(
      () => false,
      () => false,
    ),
  ]);
  if (!isMounted) skip('Cannot mount a small file system here');
  return `/proc/${holder.pid}/root${folder.path}`;
}

/** Sends until the broker refuses. It closes the producer, and gives the reason when that comes back. */
async function fill(broker, name): Promise<void> {
  const client = await wireClient(broker);
  const sendForever = async () => {
    for (;;) {
      const producer = await client.producer(name);
      while (!producer.dropped) await producer.send(randomBytes(MESSAGE_BYTES)).catch(() => {});
    }
  };
  await expect(sendForever()).rejects.toMatchObject(FULL);
}

/** Its system catalog is on the small disk too, and another program has taken the last byte. */
async function fullDatabase(skip) {
  const disk = await smallDisk(skip);
  const postgres = await startPostgres({ settings: { fsync: 'off' } });
  onTestFinished(() => postgres.stop());
  await query(postgres.url, `CREATE TABLESPACE small LOCATION '${disk}'`);
  await query(postgres.url, 'CREATE DATABASE small TABLESPACE small');
  const store = new URL('/small', postgres.url).href;
  const broker = await member(store, SETTINGS);
  const client = await wireClient(broker);
  for (const name of ['kept', 'big']) await (await client.consumer(name, { permits: 0 })).close();
  await (await client.producer('kept')).sendAll(numbered(3));
  await expect.poll(() => countOf(store, 'geminga.reserve')).toBeGreaterThan(2000);
  await fill(broker, 'big');
  const filling = spawnSync(
    'dd',
    ['if=/dev/zero', `of=${disk}/filler`, 'bs=4096', 'count=16384'],
    serverUser(),
  );
  expect(String(filling.stderr)).toContain('No space left');
  return { store, broker };
}

const waysOut = {
  'a delete': ({ admin }) => admin.delete(`${topicPath('big')}?force=true`),
  'a truncate': ({ admin }) => admin.delete(`${topicPath('big')}/truncate`),
  'a trim behind the subscription': async ({ admin }) => {
    await admin.post(`${topicPath('big')}/subscription/sub/skip_all`);
    return admin.post(`${topicPath('big')}/trim`);
  },
};

test.for(Object.keys(waysOut))('%s frees a full tablespace, after a restart too', async (way, { skip }) => {
  const { store, broker: first } = await fullDatabase(skip);
  await first.close();
  const broker = await member(store, SETTINGS);
  expect(await waysOut[way](broker)).toMatchObject({ status: expect.toBeOneOf([200, 204]) });

  const client = await wireClient(broker);
  const sendSome = async () => {
    const producer = await client.producer('next');
    for (let count = 0; count < 10; count++) await producer.send(randomBytes(MESSAGE_BYTES));
    return true;
  };
  await expect.poll(sendSome, { interval: 500 }).toBe(true);
  expect(await (await client.consumer('kept')).receiveValues(3)).toEqual(numbered(3));

  // The reserve is back, so there is a way out the next time too.
  await fill(broker, 'next');
  expect((await broker.admin.delete(`${topicPath('next')}?force=true`)).status).toBe(204);
  await expect
    .poll(async () => (await client.producer('kept')).send(randomBytes(MESSAGE_BYTES)), { interval: 500 })
    .toBeDefined();
});
