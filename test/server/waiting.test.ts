import { expect, onTestFinished, test, vi } from 'vitest';
import { MemoryCatalog } from '../../src/storage/memory/memory-catalog.js';
import { MemoryLog } from '../../src/storage/memory/memory-log.js';
import { MINUTE, NAMESPACE, TOPIC, withStoppedClock } from '../policies/fixture.js';
import { spawnBroker } from '../support/broker-process.js';
import { connected, readAll, topicPath } from '../support/connected.js';
import { numbered } from '../support/wire-client.js';

/** Storage answers no call of that method until `open`. */
function gate(prototype, method) {
  const original = prototype[method];
  let open = () => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  onTestFinished(open);
  const spy = vi.spyOn(prototype, method).mockImplementation(async function (...args) {
    await opened;
    return original.apply(this, args);
  });
  return { open, reached: () => expect.poll(() => spy.mock.calls.length).toBeGreaterThan(0) };
}

/** Sends each request once the broker has taken up the one before. */
async function startInTurn(admin, requests) {
  const answers = [];
  for (const request of requests) {
    answers.push(request());
    for (let trip = 0; trip < 3; trip++) await admin.get('brokers/version');
  }
  return answers;
}

/** The requests come while a compaction of `x` is in the middle of a read. */
async function statusesDuringCompaction({ client, admin }, requests) {
  await (await client.producer('x')).sendAll(numbered(100), (value) => ({ partitionKey: value }));
  const reads = gate(MemoryLog.prototype, 'read');
  await admin.put(`${TOPIC}/compaction`);
  await reads.reached();
  const answers = await startInTurn(admin, requests);
  reads.open();
  const statuses = (await Promise.all(answers)).map(({ status }) => status);
  expect((await admin.put(topicPath('afterwards'))).status).toBe(204);
  expect((await admin.get('brokers/health')).status).toBe(200);
  return statuses;
}

test("a compaction, an unload, a load and a namespace's new policy all end", async () => {
  const context = await connected();
  const { admin } = context;
  const statuses = await statusesDuringCompaction(context, [
    () => admin.put(`${TOPIC}/unload`),
    () => admin.get(`${TOPIC}/stats`),
    () => admin.post(`${NAMESPACE}/messageTTL`, 1000),
  ]);
  expect(statuses).toEqual([204, 200, 204]);
});

test('a compaction, an unload and the creation of a dead-letter topic all end', async () => {
  const context = await connected();
  const { admin, client } = context;
  await client.consumer('x', { subscription: 'my sub', permits: 0 });
  const statuses = await statusesDuringCompaction(context, [
    () => admin.put(`${TOPIC}/unload`),
    () => admin.put(topicPath('x-my%20sub-DLQ')),
  ]);
  expect(statuses).toEqual([204, 204]);
});

test('a trim that waits while its topic is unloaded takes nothing that a new policy keeps', async () => {
  const { admin, client } = await connected({ managedLedgerMaxEntriesPerLedger: 0 });
  await admin.put(topicPath('x'));
  await admin.put(`${TOPIC}/subscription/sub`);
  const producer = await client.producer('x');
  await producer.send('kept', { partitionKey: 'rare' });
  await admin.post(`${TOPIC}/subscription/sub/skip_all`);
  const commits = gate(MemoryLog.prototype, 'commit');
  const sending = producer.send('later');
  await commits.reached();
  const answers = await startInTurn(admin, [
    () => admin.post(`${TOPIC}/trim`),
    () => admin.put(`${TOPIC}/unload`),
  ]);
  expect((await admin.put(`${NAMESPACE}/compactionThreshold`, 1e9)).status).toBe(204);
  commits.open();
  await Promise.all([sending, ...answers]);
  expect(await readAll(client)).toEqual(['kept', 'later']);
});

test.each([
  ['a change to the catalog', MemoryCatalog, 'commit', ({ admin }) => admin.put(topicPath('y'))],
  ['a write to a topic', MemoryLog, 'commit', (_, producer) => producer.send('a')],
  ['a topic to load', MemoryLog, 'readState', ({ client }) => client.producer('y')],
])('the probes fail while the broker is stuck waiting for %s', async (what, type, method, act) => {
  const context = await withStoppedClock();
  const { admin, client, passTime } = context;
  const probes = () =>
    Promise.all(['brokers/ready', 'brokers/health', '/status.html'].map((path) => admin.get(path)));
  const producer = await client.producer('x');
  const storage = gate(type.prototype, method);
  const acting = act(context, producer);
  await storage.reached();
  vi.setSystemTime(Date.now() + MINUTE);
  expect((await admin.get('brokers/ready')).status).toBe(503);
  for (const { status, body } of await probes())
    expect([status, body.reason]).toEqual([503, `The broker is stuck. It has waited 60 s for ${what}`]);
  storage.open();
  await acting;
  await passTime(1000);
  expect((await probes()).map(({ status }) => status)).toEqual([200, 200, 200]);
});

test('the health check fails when storage does', async () => {
  const { admin } = await connected();
  vi.spyOn(MemoryCatalog.prototype, 'commit').mockRejectedValue(new Error('no disk'));
  expect(await admin.get('brokers/health')).toEqual({
    status: 503,
    body: { reason: 'Storage is unhealthy: no disk' },
  });
});

test.skipIf(process.platform === 'win32')('SIGTERM ends a broker that cannot close', async () => {
  const neverCloses = "import{Server}from'node:net';Server.prototype.close=()=>{}";
  const broker = await spawnBroker(['--in-memory', '--set', 'brokerShutdownTimeoutMs=100'], {
    env: { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(neverCloses)}` },
  });
  expect(await broker.stop()).toEqual({ code: null, signal: 'SIGKILL' });
  expect(broker.stderr()).toContain('did not stop in time');
});
