import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { silentLogger } from '../../../src/base/logger.js';
import { query, startPostgres } from '../../../tools/start-postgres.js';
import { createLog, entries, readAll } from '../../storage/fixtures.js';
import { startLink } from './link.js';
import { openStore } from './stores.js';

const LONG_LEASE_MS = 600_000;
const put = (key: string) => ({ puts: [{ key, value: '' }] });
let postgres: Awaited<ReturnType<typeof startPostgres>>;

beforeAll(async () => {
  // A crash would lose whatever a write left to the WAL writer. No test here cuts the power.
  postgres = await startPostgres({
    settings: { synchronous_commit: 'off', wal_writer_delay: '10s', fsync: 'off' },
  });
});
afterAll(() => postgres.stop());

test('warns of fsync=off', async () => {
  const logger = { ...silentLogger, warn: vi.fn() };
  await openStore(postgres.url, { logger });
  expect(logger.warn).toHaveBeenCalledWith(expect.anything(), expect.stringContaining('fsync=off'));
});

test('a crash of the database loses no confirmed write, and handles and members carry on', async () => {
  const storage = await openStore(postgres.url);
  const member = await storage.roster.join('a', LONG_LEASE_MS);
  const { log } = await createLog(storage);
  await log.commit({ entries: entries('a') });
  await postgres.pause({ mode: 'immediate' });
  await expect(storage.catalog.get('k')).rejects.toMatchObject({ code: 'unavailable' });
  await postgres.start();
  await log.commit({ entries: entries('b') });
  expect(await readAll(log)).toEqual(['a', 'b']);
  expect(await storage.roster.renew(member)).toMatchObject([{ id: member }]);
});

test('a failover ends every member and handle, and no lost id is given out again', async () => {
  const link = await startLink(await postgres.createDatabase());
  const storage = await openStore(link.url);
  const member = await storage.roster.join('a', LONG_LEASE_MS);
  const { id, log } = await createLog(storage);
  await storage.roster.claim(id, member);
  await log.commit({ entries: entries('replicated') });
  const standby = await postgres.startStandby();
  onTestFinished(() => standby.stop());
  await expect(openStore(standby.url)).rejects.toThrow('is a read-only standby');
  await query(standby.url, "ALTER SYSTEM SET primary_conninfo = ''");
  await standby.restart();

  const lostMember = await storage.roster.join('b', LONG_LEASE_MS);
  const lostLog = await createLog(storage);
  const lostHandle = await storage.openLog(id);
  const { revision } = await storage.changesSince(undefined);
  await query(standby.url, 'SELECT pg_promote()');
  link.redirect(standby.port);

  await expect.poll(() => storage.roster.renew(member)).toBeUndefined();
  await expect.poll(() => storage.roster.survey([id])).toEqual({ members: [], owners: new Map() });
  await expect.poll(() => log.readState().catch((error) => error.message)).toMatch('opened again');
  await expect(log.commit({ entries: entries('stale') })).rejects.toMatchObject({ code: 'unavailable' });
  const reopened = await storage.openLog(id);
  await expect(lostHandle.commit({ entries: entries('stale') })).rejects.toMatchObject({
    code: 'unavailable',
  });
  expect(await readAll(reopened)).toEqual(['replicated']);
  expect(await storage.roster.join('a', LONG_LEASE_MS)).toBeGreaterThan(lostMember);
  expect((await createLog(storage)).id).toBeGreaterThan(lostLog.id);
  await storage.catalog.commit(put('k'));
  expect((await storage.changesSince(revision)).keys).toBeUndefined();
});
