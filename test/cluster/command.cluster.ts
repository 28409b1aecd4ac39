import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { adminOf } from '../support/admin.js';
import { spawnCli, untilReady } from '../support/broker-process.js';
import { wireClient } from '../support/wire-client.js';
import { cluster } from './brokers.js';
import { freshDatabase, query } from './database.js';

const broker = (args, env = {}) =>
  spawnCli(['broker', '--broker-port', '0', '--web-port', '0', ...args], { env });
const withPart = (url, part) => Object.assign(new URL(url), part).href;

async function refusalOf(args, password) {
  const started = broker(args);
  expect((await started.exited).code).toBe(1);
  expect(started.output()).not.toContain(password);
  expect(started.stderr()).toMatch(/^(.* INFO .*\n)*error: .*\n$/);
  return started.stderr();
}

test('takes the store from its flag or the environment, and never shows the password', async () => {
  const store = await freshDatabase();
  const { password } = new URL(store);
  const first = await untilReady(broker(['--store', store]));
  const client = await wireClient(first);
  await client.consumer('t');
  await (await client.producer('t')).send('kept');
  expect(await first.stop()).toEqual({ code: 0, signal: null });

  const second = await untilReady(broker([], { PULSAR_PREFIX_metadataStoreUrl: store }));
  expect(await (await (await wireClient(second)).consumer('t')).receiveValues(1)).toEqual(['kept']);
  const shown = ['runtime', 'values'].map((path) => adminOf(second).get(`brokers/configuration/${path}`));
  shown.push(adminOf(second).get('brokers/internal-configuration'));
  expect(JSON.stringify(await Promise.all(shown)) + first.output() + second.output()).not.toContain(password);
});

test('a wrong URL, a wrong password and a newer schema each give one line', async () => {
  const store = await freshDatabase();
  const password = 'hunter2-secret';
  const refusal = (url) => refusalOf(['--store', url], password);
  expect(await refusal(`mysql://u:${password}@127.0.0.1/db`)).toContain('postgres://');
  expect(await refusal(`postgres://u:${password}@127.0.0.1:port/db`)).toContain('URL');
  expect(await refusal(withPart(store, { password }))).toContain('password authentication failed');
  expect(await refusalOf([], password)).toContain('--store');

  await (await untilReady(broker(['--store', store]))).stop();
  await query(store, 'UPDATE geminga.migrations SET version = 99 WHERE version = 1');
  expect(await refusalOf(['--store', store], new URL(store).password)).toContain('schema version 99');
});

test('a broker with another cluster name is refused', async () => {
  const { store } = await cluster(1);
  const args = ['--store', store, '--set', 'clusterName=other'];
  expect(await refusalOf(args, new URL(store).password)).toContain("clusterName is 'other'");
});

test("the compose file's brokers send clients to the published ports, and reach each other directly", async () => {
  const compose = readFileSync(new URL('../../examples/cluster/compose.yaml', import.meta.url), 'utf8');
  const { services } = parse(compose, { merge: true });
  const store = await freshDatabase();
  const here = { PGPASSWORD: new URL(store).password, PULSAR_PREFIX_advertisedAddress: '127.0.0.1' };
  const brokers = [services['broker-1'], services['broker-2']];
  const [first] = await Promise.all(
    brokers.map(({ environment }) =>
      untilReady(broker(['--store', withPart(store, { password: '' })], { ...environment, ...here })),
    ),
  );
  const admin = adminOf(first);
  await admin.put('persistent/public/default/t/partitions', 2);
  const lookups = (query, field) =>
    Promise.all(
      [0, 1].map((index) =>
        admin.get(`/lookup/v2/topic/persistent/public/default/t-partition-${index}${query}`),
      ),
    ).then((answers) => answers.map(({ body }) => body[field]).sort());
  const published = (scheme, index) =>
    brokers.map(({ ports }) => `${scheme}://${ports[index].replace(/:\d+$/, '')}`);
  await expect.poll(() => lookups('', 'brokerUrl')).toEqual(published('pulsar', 0));
  expect(await lookups('', 'httpUrl')).toEqual(published('http', 1));
  expect(await lookups('?listenerName=compose', 'brokerUrl')).toEqual([
    'pulsar://broker-1:6650',
    'pulsar://broker-2:6650',
  ]);
  expect((await admin.get('persistent/public/default/t/partitioned-stats')).status).toBe(200);
});
