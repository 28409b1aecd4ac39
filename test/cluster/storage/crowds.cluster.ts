import { expect, onTestFinished, test } from 'vitest';
import { Catalog } from '../../../src/catalog/catalog.js';
import { parseAddress } from '../../../src/storage/postgres/address.js';
import { Pool } from '../../../src/storage/postgres/pool.js';
import { ALL, createLog, entries } from '../../storage/fixtures.js';
import { numbered } from '../../support/wire-client.js';
import { freshDatabase, query } from '../database.js';
import { startLink } from './link.js';
import { emptyDatabase, openStore } from './stores.js';

test('calls that wait until their time is nearly up cost no connection', async () => {
  const link = await startLink(await emptyDatabase());
  const pool = new Pool(parseAddress(link.url), { connections: 1, timeoutMs: 1500 });
  onTestFinished(() => pool.close());
  await pool.read('SELECT');
  const before = link.traffic.connections;
  const outcomes = await Promise.allSettled(numbered(30).map(() => pool.read('SELECT pg_sleep(0.2)')));
  expect(outcomes[0].status).toBe('fulfilled');
  expect(outcomes[29]).toMatchObject({ reason: { code: 'unavailable' } });
  await pool.read('SELECT');
  expect(link.traffic.connections).toBe(before);
});

test('calls beyond the limit are refused at once, and the others are answered', async () => {
  const { catalog } = await openStore(await emptyDatabase(), { timeoutMs: 60_000 });
  const outcomes = await Promise.allSettled(numbered(20_001).map((key) => catalog.get(key)));
  expect(outcomes.filter(({ status }) => status === 'rejected')).toMatchObject([
    { reason: { code: 'unavailable', message: expect.stringContaining('20000 are waiting') } },
  ]);
});

test('changes to the catalog beyond the limit are refused at once', async () => {
  const catalog = new Catalog((await openStore(await emptyDatabase())).catalog);
  const outcomes = await Promise.allSettled(numbered(20_002).map(() => catalog.transact(async () => {})));
  expect(outcomes.filter(({ status }) => status === 'rejected')).toMatchObject([
    { reason: { code: 'unavailable' } },
  ]);
});

test('reads that share a statement each get their own entries, large ones and a fenced one among them', async () => {
  const storage = await openStore(await emptyDatabase());
  const created = await Promise.all(numbered(8).map(() => createLog(storage)));
  const values = numbered(8).map((digit) => digit.repeat(2_000_000));
  await Promise.all(created.map(({ log }, index) => log.commit({ entries: entries(values[index]) })));
  await storage.openLog(created[1].id);
  const read = ({ log }, index) =>
    log.read(0, { ...ALL, maxBytes: 1 }).then(
      ([entry]) => String(entry) === values[index],
      ({ code }) => code,
    );
  expect(await Promise.all(created.map(read))).toEqual([true, 'unavailable', ...Array(6).fill(true)]);
});

test('a known record is not fetched again until it changes', async () => {
  const link = await startLink(await emptyDatabase());
  const { catalog } = await openStore(link.url);
  await catalog.commit({ puts: [{ key: 'k', value: 'x'.repeat(100_000) }] });
  const known = await catalog.get('k');
  const before = link.traffic.replyBytes;
  expect(await catalog.get('k', known)).toBe(known);
  expect(link.traffic.replyBytes - before).toBeLessThan(10_000);
  await catalog.commit({ puts: [{ key: 'k', value: '' }] });
  expect(await catalog.get('k', known)).toMatchObject({ value: '' });
  await catalog.commit({ deletes: ['k'] });
  expect(await catalog.get('k', known)).toBeUndefined();
});

test('a known record is fetched again after a failover, which may have reused its version', async () => {
  const url = await emptyDatabase();
  const { catalog: store } = await openStore(url);
  const catalog = new Catalog(store);
  await store.commit({ puts: [{ key: 'k', value: JSON.stringify('lost'.repeat(1000)) }] });
  await catalog.get('k');
  await query(
    url,
    `UPDATE geminga.catalog SET value = '"kept"';
    CREATE OR REPLACE FUNCTION geminga.timeline() RETURNS integer LANGUAGE sql AS 'SELECT 2'`,
  );
  expect(await catalog.get('k')).toBe('kept');
});

test.each(['pg_current_wal_lsn()', 'pg_walfile_name(pg_lsn)'])(
  'a server that refuses %s is refused at the start, with the need named',
  async (name) => {
    const owner = await freshDatabase();
    const database = new URL(owner).pathname.slice(1);
    await query(
      owner,
      `CREATE ROLE ${database} LOGIN PASSWORD 'secret'; GRANT CREATE ON DATABASE ${database} TO ${database};
      REVOKE EXECUTE ON FUNCTION ${name} FROM PUBLIC`,
    );
    const url = Object.assign(new URL(owner), { username: database, password: 'secret' }).href;
    await expect(openStore(url)).rejects.toMatchObject({
      code: 'cannot-start',
      message: expect.stringMatching(
        /must be able to call pg_current_wal_lsn\(\).*Aurora.*permission denied/,
      ),
    });
  },
);
