import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { TLSSocket } from 'node:tls';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { parseAddress } from '../../../src/storage/postgres/address.js';
import { Pool } from '../../../src/storage/postgres/pool.js';
import { giveToServer } from '../../../tools/server-process.js';
import { programPath, query, startPostgres } from '../../../tools/start-postgres.js';
import { pemPath } from '../../security/credentials.js';
import { openStore } from './stores.js';

const SECRET = 'hunter2';
const USES_TLS = 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()';
/** Each role is let in by one line of pg_hba.conf. */
const ROLES = {
  either: 'host all either 127.0.0.1/32 scram-sha-256',
  secure: 'hostssl all secure 127.0.0.1/32 scram-sha-256',
  plain: 'hostnossl all plain 127.0.0.1/32 scram-sha-256',
  clear: 'host all clear 127.0.0.1/32 password',
  hashed: 'host all hashed 127.0.0.1/32 md5',
  trusted: 'host all trusted 127.0.0.1/32 trust',
};
let postgres: Awaited<ReturnType<typeof startPostgres>>;

const urlOf = (role, parameters, port = postgres.port) =>
  `postgres://${role}:${SECRET}@127.0.0.1:${port}/postgres?${parameters}`;
const rootCert = (name) => `sslrootcert=${encodeURIComponent(pemPath(name))}`;

async function serveWith(name) {
  for (const file of ['server.crt', 'server.key']) {
    const path = join(postgres.directory, file);
    copyFileSync(pemPath(name), path);
    chmodSync(path, 0o600);
    giveToServer(path);
  }
  await postgres.restart();
}

beforeAll(async () => {
  postgres = await startPostgres({ settings: { fsync: 'off', unix_socket_directories: '.' } });
  for (const role of Object.keys(ROLES)) {
    const encryption = role === 'hashed' ? 'md5' : 'scram-sha-256';
    const sql = `SET password_encryption = '${encryption}'; CREATE ROLE ${role} LOGIN PASSWORD '${SECRET}'`;
    await query(postgres.url, sql);
  }
  const lines = ['local all all scram-sha-256', 'host all geminga 127.0.0.1/32 scram-sha-256'];
  const replication = 'host replication geminga 127.0.0.1/32 scram-sha-256';
  const rules = [...lines, replication, ...Object.values(ROLES)];
  writeFileSync(join(postgres.directory, 'pg_hba.conf'), `${rules.join('\n')}\n`);
  await query(postgres.url, 'ALTER SYSTEM SET ssl = on');
  await serveWith('broker');
});
afterAll(() => postgres.stop());

async function ask(url, sql, environment = {}) {
  const pool = new Pool(parseAddress(url, environment), { connections: 1, timeoutMs: 30_000 });
  try {
    return (await pool.read(sql))[0];
  } finally {
    pool.close();
  }
}

const ourOutcome = (url) =>
  ask(url, USES_TLS).then(
    ({ ssl }) => (ssl ? 'tls' : 'plain'),
    () => 'refused',
  );

function libpqOutcome(url) {
  const env = { HOME: dirname(postgres.directory) };
  const { stdout } = spawnSync(programPath('psql'), ['-XAtwc', USES_TLS, url], { env, encoding: 'utf8' });
  return { t: 'tls', f: 'plain' }[stdout.trim()] ?? 'refused';
}

async function differencesFromLibpq(roles, ...choices) {
  const queries = choices.reduce((all, next) => all.flatMap((one) => next.map((other) => `${one}&${other}`)));
  const differences = [];
  for (const role of roles) {
    for (const parameters of queries) {
      const url = urlOf(role, parameters.replace(/&$/, ''));
      const [ours, theirs] = [await ourOutcome(url), libpqOutcome(url)];
      if (ours !== theirs) differences.push(`${role} ${parameters.split('&')[0]}: ${ours}, not ${theirs}`);
    }
  }
  return differences;
}

describe('sslmode', () => {
  const MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'].map(
    (mode) => `sslmode=${mode}`,
  );

  test('means what it does in libpq', async () => {
    const roles = ['either', 'secure', 'plain'];
    expect(await differencesFromLibpq(roles, [...MODES, 'ssl=true'], ['', rootCert('ca')])).toEqual([]);
  });

  test('never falls back to plain text for a certificate that fails its check', async () => {
    expect(await differencesFromLibpq(['either'], MODES, [rootCert('chain/root')])).toEqual([
      'either sslmode=prefer: refused, not plain',
    ]);
  });

  test("checks the host's name only with verify-full", async () => {
    // PostgreSQL listens on one address, and the certificate lacks this spelling of it.
    const at = (mode) => ask(urlOf('either', `host=127.1&sslmode=${mode}&${rootCert('ca')}`), USES_TLS);
    expect(await at('verify-ca')).toEqual({ ssl: true });
    await expect(at('verify-full')).rejects.toThrow('does not match');
  });

  test('takes a public authority only together with the name', async () => {
    const refusalOf = (parameters) => expect(ask(urlOf('either', parameters), USES_TLS)).rejects;
    await refusalOf('sslmode=verify-ca').toThrow('sslmode=verify-ca needs sslrootcert');
    for (const mode of MODES.slice(0, -1))
      await refusalOf(`${mode}&sslrootcert=system`).toThrow(`${mode} is too weak for sslrootcert=system`);
    for (const parameters of ['sslrootcert=system', 'sslmode=verify-full'])
      await refusalOf(parameters).toThrow(/verify the first certificate|self-signed/);
  });

  test('takes an intermediate authority as an anchor', async () => {
    await serveWith('chain/issued');
    onTestFinished(() => serveWith('broker'));
    expect(await ourOutcome(urlOf('either', `sslmode=verify-full&${rootCert('chain/issuer')}`))).toBe('tls');
  });
});

describe('channel_binding', () => {
  const int32 = (value) => Buffer.from([0, 0, 0, value]);
  const message = (type, ...parts) => {
    const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
    return Buffer.concat([Buffer.from(type), int32(body.length + 4), body]);
  };
  const offer = (mechanism) => message('R', int32(10), `${mechanism}\0\0`);
  const [CLEAR, MD5] = [message('R', int32(3)), message('R', int32(5), 'salt')];
  const WELCOME = Buffer.concat([message('R', int32(0)), message('Z', 'I')]);
  const PLUS = offer('SCRAM-SHA-256-PLUS');

  /** A server without the password, which answers each message with the next reply. */
  async function startImpostor(replies) {
    const pem = readFileSync(pemPath('untrusted-admin'));
    const heard = [];
    const server = createServer().listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    const ended = once(server, 'connection').then(async ([socket]) => {
      await once(socket, 'data');
      socket.write('S');
      const secure = new TLSSocket(socket, { isServer: true, cert: pem, key: pem }).on('error', () => {});
      secure.on('data', (data) => secure.write(replies[heard.push(data) - 1] ?? ''));
      await new Promise((resolve) => secure.on('close', resolve));
      return heard;
    });
    await once(server, 'listening');
    return { port: server.address().port, ended };
  }

  test('means what it does in libpq', async () => {
    const bindings = ['disable', 'prefer', 'require'].map((value) => `channel_binding=${value}`);
    const modes = ['sslmode=disable', 'sslmode=prefer', 'sslmode=require'];
    expect(await differencesFromLibpq(Object.keys(ROLES), bindings, modes)).toEqual([]);
    const byVariable = ask(urlOf('hashed', ''), USES_TLS, { PGCHANNELBINDING: 'require' });
    await expect(byVariable).rejects.toThrow('channel_binding=require is not met');
  });

  test.each([
    ['asks for the password', [CLEAR], 'in clear'],
    ['asks for its hash', [MD5], 'MD5'],
    ['offers unbound SCRAM', [offer('SCRAM-SHA-256')], 'offers SCRAM without it'],
    ['asks for nothing', [WELCOME], 'without SCRAM'],
    ['asks for the password halfway', [PLUS, CLEAR], 'in clear'],
    ['skips its proof', [PLUS, WELCOME], 'without SCRAM'],
    ['makes up its proof', [PLUS, Buffer.concat([message('R', int32(12), 'v=AAAA'), WELCOME])], 'SASL'],
  ])('tells nothing more to a server that %s', async (_, replies, reason) => {
    const { port, ended } = await startImpostor(replies);
    await expect(ask(urlOf('either', 'channel_binding=require', port), 'SELECT')).rejects.toThrow(reason);
    const heard = (await ended).filter((data) => data.toString('latin1', 0, 1) !== 'X');
    expect(heard).toHaveLength(replies.length);
    expect(Buffer.concat(heard).includes(SECRET)).toBe(false);
  });
});

test("a provider's URL opens the store", async () => {
  const parameters =
    'sslmode=require&channel_binding=require&connect_timeout=15&target_session_attrs=read-write&gssencmode=disable';
  const { catalog } = await openStore(`${await postgres.createDatabase()}?${parameters}`);
  expect(await catalog.commit({ puts: [{ key: 'k', value: '' }] })).toBe(true);
});

test('a directory as the host leads to its socket, where sslmode does not count', async () => {
  const { directory, port } = postgres;
  for (const url of [
    `postgresql://either:${SECRET}@/postgres?host=${directory}&port=${port}`,
    `postgresql://either:${SECRET}@:${port}/postgres?host=${directory}&sslmode=require`,
    `postgresql://either:${SECRET}@${encodeURIComponent(directory)}:${port}/postgres`,
    `postgresql:///postgres?host=${directory}&port=${port}&user=either&password=${SECRET}`,
  ]) {
    expect(await ask(url, 'SELECT inet_client_addr() AS address')).toEqual({ address: null });
    expect(libpqOutcome(url)).toBe('plain');
  }
});

test('target_session_attrs turns away a standby and a read-only session', async () => {
  const standby = await postgres.startStandby();
  onTestFinished(() => standby.stop());
  const readOnly = 'options=-c%20default_transaction_read_only%3Don';
  const kinds = ['any', 'primary', 'read-write'].map((kind) => `target_session_attrs=${kind}`);
  expect(await differencesFromLibpq(['either'], kinds, ['', readOnly])).toEqual([]);
  for (const kind of kinds.slice(1))
    await expect(ask(`${standby.url}?${kind}`, 'SELECT')).rejects.toThrow(`${kind} is not met`);
});

test('connect_timeout ends the wait for a silent server', async () => {
  const server = createServer((socket) => socket.resume().on('error', () => {})).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const url = urlOf('either', 'connect_timeout=1', server.address().port);
  await expect(ask(url, 'SELECT')).rejects.toThrow('within the 1 s of connect_timeout');
});

test.each([
  ['pgbouncer=true', 'the parameter pgbouncer is not supported'],
  [`pasword=${SECRET}`, 'the parameter pasword is not supported'],
  [`password=a&${SECRET}=b`, 'parameter number 2 is not supported'],
  [`password=${SECRET}&keepalives=1`, 'the parameter keepalives is not supported'],
  [SECRET, 'parameter number 1 has no value'],
  ['sslmode', 'the parameter sslmode has no value'],
  [`channel_binding=${SECRET}`, 'channel_binding (or PGCHANNELBINDING) is not one of'],
  ['channel_binding=require&sslmode=disable', 'channel_binding=require needs TLS'],
  ['gssencmode=require', 'gssencmode (or PGGSSENCMODE) is not one of'],
  ['target_session_attrs=standby', 'target_session_attrs (or PGTARGETSESSIONATTRS) is not one of'],
  ['connect_timeout=5s', 'connect_timeout (or PGCONNECT_TIMEOUT) is not a whole number'],
  ['sslrootcert=package.json', 'sslrootcert names: it holds no PEM certificate'],
])('the refusal of %s names the parameter and not the password', async (parameters, reason) => {
  const error = await openStore(urlOf('either', parameters)).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'cannot-start', message: expect.stringContaining(reason) });
  expect(error.stack).not.toContain(SECRET);
});

test('a list of hosts is refused as such, and a comma in the password is none', () => {
  expect(() => parseAddress('postgres://u:p@a:1,b:2/d', {})).toThrow('several hosts');
  expect(parseAddress('postgres://u:p,q@a/d', {}).password()).toBe('p,q');
});
