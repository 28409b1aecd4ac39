import { expect, onTestFinished, test } from 'vitest';
import { parseAddress } from '../../../src/storage/postgres/address.js';
import { Pool } from '../../../src/storage/postgres/pool.js';
import { ALL, contentsOf, createLog, entries, readAll, state } from '../../storage/fixtures.js';
import { freshDatabase, query } from '../database.js';
import { startLink } from './link.js';
import { beforeInsert, countOf, emptyDatabase, openStore } from './stores.js';

const unavailable = { code: 'unavailable' };
const unknown = { code: 'storage-failed' };

async function linkedStore(timeoutMs?: number) {
  const url = await emptyDatabase();
  const link = await startLink(url);
  const storage = await openStore(link.url, { timeoutMs });
  const { id, log } = await createLog(storage);
  await log.commit({ entries: entries('a') });
  return { url, link, storage, id, log };
}

test('a lost reply is an unknown outcome, is not retried, and opening again settles it', async () => {
  const { link, storage, id, log } = await linkedStore();
  void link.plan('commit_logs', 'lose-reply');
  await expect(log.commit({ entries: entries('b') })).rejects.toMatchObject(unknown);
  await expect(log.commit({ entries: entries('c') })).rejects.toMatchObject(unavailable);
  expect(await readAll(await storage.openLog(id))).toEqual(['a', 'b']);
  void link.plan('commit_catalog', 'reset');
  await expect(storage.catalog.commit({ puts: [{ key: 'k', value: '' }] })).rejects.toMatchObject(unknown);
  expect(await storage.catalog.get('k')).toBeUndefined();
});

test('a broker that freezes before its Sync holds no lock', async () => {
  const { url, link, storage, id, log } = await linkedStore();
  const other = await openStore(url);
  const frozen: Promise<unknown>[] = [];
  const freezeIn = (procedure: string, call: () => Promise<unknown>) => {
    const struck = link.plan(procedure, 'withhold-sync');
    frozen.push(call().catch((error) => error));
    return struck;
  };
  await freezeIn('commit_logs', () => log.commit({ entries: entries('b') }));
  await freezeIn('commit_catalog', () => storage.catalog.commit({ puts: [{ key: 'k', value: '' }] }));
  await expect.poll(() => countOf(url, 'geminga.chunks, geminga.catalog')).toBe(2);
  expect(await readAll(await other.openLog(id))).toEqual(['a', 'b']);
  expect(await other.catalog.commit({ deletes: ['k'] })).toBe(true);
  // These calls have most of their time left, so it is closing that ends them.
  await storage.close();
  const closed = { ...unknown, message: expect.stringContaining('closed') };
  expect(await Promise.all(frozen)).toMatchObject([closed, closed]);
});

test('a read that finds its pooled connection dead tries a new one', async () => {
  const { link, storage, log } = await linkedStore();
  await log.read(0, ALL);
  const [read] = await Promise.all([log.read(0, ALL), link.plan('read_logs', 'reset')]);
  expect(read).toEqual(entries('a'));
  const [record] = await Promise.all([storage.catalog.get('k'), link.plan('key_hash', 'reset')]);
  expect(record).toBeUndefined();
});

test('every call ends while the database is silent, and works again afterwards', async () => {
  const { link, storage, id, log } = await linkedStore(1500);
  const member = await storage.roster.join('a', 600_000);
  await storage.roster.renew(member);
  link.goDark();
  const calls = [
    log.commit({ entries: entries('b') }),
    storage.roster.renew(member),
    log.read(0, ALL),
    ...Array.from({ length: 10 }, () => storage.catalog.get('k')),
  ];
  const errors = await Promise.all(calls.map((call) => call.catch((error) => error)));
  expect(errors).toMatchObject([unknown, unknown, ...Array(11).fill(unavailable)]);
  link.heal();
  await expect.poll(() => storage.roster.renew(member)).toHaveLength(1);
  await expect.poll(async () => readAll(await storage.openLog(id))).toEqual(['a']);
});

test('refuses calls beyond the limit of its queue', async () => {
  const link = await startLink(await emptyDatabase());
  link.goDark();
  const pool = new Pool(parseAddress(link.url), { connections: 1, timeoutMs: 60_000 });
  onTestFinished(() => pool.close());
  for (let count = 0; count <= 20_000; count++) pool.read('SELECT').catch(() => {});
  await expect(pool.read('SELECT')).rejects.toThrow('20000 calls are waiting');
});

test('a full disk refuses entries, takes the trims batched with them, and leaves the handle usable', async () => {
  const { url, storage, log } = await linkedStore();
  const other = await createLog(storage);
  await beforeInsert(url, 'chunks', 'RAISE disk_full');
  const outcomes = await Promise.allSettled([
    other.log.commit({ entries: entries('b'), statePuts: state({ k: 'v' }) }),
    log.commit({ trimTo: 1 }),
  ]);
  expect(outcomes).toMatchObject([{ reason: { code: 'storage-full' } }, { status: 'fulfilled' }]);
  await query(url, 'DROP TRIGGER meddle ON geminga.chunks');
  await other.log.commit({ entries: entries('c') });
  expect(await contentsOf(other.log)).toEqual({ start: 0, entries: ['c'], state: {} });
});

test.each([
  ['off', 'on'],
  ['remote_apply', 'remote_apply'],
])('with synchronous_commit %s by default, a write commits with %s', async (byDefault, expected) => {
  const url = await freshDatabase();
  await query(url, `ALTER DATABASE ${new URL(url).pathname.slice(1)} SET synchronous_commit = ${byDefault}`);
  const { log } = await createLog(await openStore(url));
  await beforeInsert(url, 'log_state', "NEW.value := current_setting('synchronous_commit')::bytea");
  await log.commit({ statePuts: state({ used: '' }) });
  expect(await log.readState()).toEqual(state({ used: expected }));
});
