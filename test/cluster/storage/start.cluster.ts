import { inspect } from 'node:util';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { silentLogger } from '../../../src/base/logger.js';
import { parseAddress } from '../../../src/storage/postgres/address.js';
import { Pool } from '../../../src/storage/postgres/pool.js';
import { MIGRATIONS, migrate } from '../../../src/storage/postgres/schema.js';
import { freePorts } from '../../../tools/free-ports.js';
import { createLog, entries, readAll } from '../../storage/fixtures.js';
import { freshDatabase, query } from '../database.js';
import { countOf, emptyDatabase, openStore } from './stores.js';

const SECRET = 'hunter2';
const changed = (url: string, parts: Partial<URL>) => Object.assign(new URL(url), parts).href;

async function expectRefusal(url: string, reason: RegExp) {
  const logged: unknown[] = [];
  const log = (...line: unknown[]) => logged.push(line);
  const logger = { debug: log, info: log, warn: log, error: log };
  const error = await openStore(url, { logger }).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'cannot-start', message: expect.stringMatching(reason) });
  expect(error.message).not.toContain('\n');
  expect(inspect([error, logged], { depth: 9, showHidden: true })).not.toMatch(/hunter2|pw-[0-9a-f]/);
}

function setVariable(name: string, value: string) {
  vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

describe('the schema', () => {
  test('is made once when several brokers start at once', async () => {
    const url = await emptyDatabase();
    const stores = await Promise.all(Array.from({ length: 6 }, () => openStore(url)));
    expect(new Set(stores.map(({ secret }) => secret.toString('hex'))).size).toBe(1);
    expect(stores[0]?.secret).toHaveLength(32);
    expect(await countOf(url, 'geminga.migrations')).toBe(MIGRATIONS.length);
  });

  test('takes each later migration once and whole, and is then refused by this version', async () => {
    const url = await emptyDatabase();
    await (await openStore(url)).catalog.commit({ puts: [{ key: 'kept', value: '' }] });
    const pool = new Pool(parseAddress(url), { connections: 4, timeoutMs: 30_000 });
    onTestFinished(() => pool.close());
    const next = 'CREATE TABLE geminga.added AS SELECT key FROM geminga.catalog';
    await expect(migrate(pool, [...MIGRATIONS, next, 'SELECT 1 / 0'])).rejects.toThrow('division by zero');
    expect(await countOf(url, 'geminga.migrations')).toBe(MIGRATIONS.length);
    await Promise.all([1, 2, 3, 4].map(() => migrate(pool, [...MIGRATIONS, next])));
    expect(await countOf(url, 'geminga.added')).toBe(1);
    await expectRefusal(url, new RegExp(`schema version ${MIGRATIONS.length + 1}.*Upgrade Geminga`));
  });

  test('needs no right but to create in its schema', async () => {
    const owner = await freshDatabase();
    const role = `${new URL(owner).pathname.slice(1)}_role`;
    await query(owner, `CREATE ROLE ${role} LOGIN PASSWORD '${SECRET}'`);
    const url = changed(owner, { username: role, password: SECRET });
    await expectRefusal(url, /permission denied for database \w+$/);
    await query(owner, `CREATE SCHEMA geminga AUTHORIZATION ${role}`);
    const storage = await openStore(url);
    const { log } = await createLog(storage);
    await log.commit({ entries: entries('a') });
    expect(await readAll(log)).toEqual(['a']);
    expect(await storage.roster.renew(await storage.roster.join('a', 5000))).toHaveLength(1);
  });
});

describe('a refusal is one line without the password', () => {
  test.each([
    [`mysql://u:${SECRET}@127.0.0.1/d`, /does not begin with postgres:/],
    [`host=127.0.0.1 password=${SECRET}`, /does not begin with postgres:/],
    [`postgres://u:${SECRET}`, /cannot be parsed/],
    [`postgres://u:${SECRET}@127.0.0.1:port/d`, /cannot be parsed/],
    [`postgres://u:1/${SECRET}@127.0.0.1/d`, /misplaced @/],
    [`postgres://u:1#${SECRET}@127.0.0.1/d`, /has a #/],
    [`postgres://u:${SECRET}%zz@127.0.0.1/d`, /begins no escape/],
    [`postgres://u@127.0.0.1/d?password=a&${SECRET}`, /parameter number 2 has no value/],
    [`postgres://u:${SECRET}@127.0.0.1/d?sslmode=yes`, /sslmode .* is not one of/],
    [`postgres://u:${SECRET}@127.0.0.1/d?sslrootcert=missing.pem`, /sslrootcert names \(ENOENT/],
    [`postgres://u:${SECRET}@a,b/d`, /several hosts/],
    [`postgres://u:${SECRET}@127.0.0.1:0/d`, /port is not/],
  ])('%s', expectRefusal);

  test('a closed port, a wrong or missing password, and a missing database', async () => {
    const url = await emptyDatabase();
    const [port] = await freePorts(1);
    setVariable('PGPASSWORD', '');
    await expectRefusal(changed(url, { port: String(port) }), /127\.0\.0\.1:\d+.*ECONNREFUSED/);
    await expectRefusal(changed(url, { password: SECRET }), /password authentication failed/);
    await expectRefusal(changed(url, { search: `password=${SECRET}` }), /password authentication failed/);
    await expectRefusal(changed(url, { password: '' }), /asks for a password/);
    await expectRefusal(changed(url, { pathname: '/absent' }), /database "absent" does not exist/);
  });

  test('a wish for TLS that cannot be met', async () => {
    const url = await emptyDatabase();
    await expectRefusal(`${url}?sslmode=require`, /does not support SSL/);
    setVariable('PGSSLMODE', 'verify-full');
    await expectRefusal(url, /does not support SSL/);
    setVariable('PGSSLCRL', 'revoked.pem');
    await expectRefusal(url, /PGSSLCRL is not supported/);
  });

  test('a database whose transactions are serializable', async () => {
    const url = await freshDatabase();
    const name = new URL(url).pathname.slice(1);
    await query(url, `ALTER DATABASE ${name} SET default_transaction_isolation = serializable`);
    await expectRefusal(url, /isolates transactions as serializable.*ALTER ROLE/);
  });
});

test('takes the password from PGPASSWORD, and reports how the database replicates', async () => {
  const url = await emptyDatabase();
  setVariable('PGPASSWORD', new URL(url).password);
  const logger = { ...silentLogger, info: vi.fn(), warn: vi.fn() };
  await openStore(changed(url, { password: '' }), { logger });
  expect(logger.info).toHaveBeenCalledWith(
    expect.objectContaining({ synchronous_commit: 'on', synchronous_standby_names: '' }),
    expect.stringContaining('can lose confirmed writes'),
  );
  expect(logger.warn).not.toHaveBeenCalled();
});
