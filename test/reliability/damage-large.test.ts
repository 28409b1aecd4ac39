import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, onTestFinished, test, vi } from 'vitest';
import { silentLogger } from '../../src/base/logger.js';
import { startBroker } from '../../src/index.js';
import { createLog, entries, openDisk, readAll, state } from '../storage/fixtures.js';
import { connected } from '../support/connected.js';
import { scratchDirectory } from '../support/test-broker.js';

const QUICK = { reclaimIntervalMs: 1, checkDelayMs: 0 };
const PADDING = {
  puts: [
    { key: 'padding', value: 'x'.repeat(1 << 20) },
    { key: '', value: '' },
  ],
};
const databaseIn = (directory) => join(directory, 'geminga.db');
const segmentsIn = (directory) => readdirSync(join(directory, 'segments'));
const recorder = () => ({ ...silentLogger, warn: vi.fn(), error: vi.fn() });

/** A database too large to check at the start, with a log in three segments. */
async function largeDirectory() {
  const directory = scratchDirectory();
  const storage = await openDisk(directory, { reclaimIntervalMs: 600_000 });
  await storage.catalog.commit(PADDING);
  const { id, log } = await createLog(storage);
  for (const letter of 'abc') await log.commit({ entries: entries(letter.repeat(60_000)) });
  await log.commit({ statePuts: state({ 'cursor-a': 'a', 'cursor-b': 'b', empty: '' }) });
  await storage.close();
  return { directory, id };
}

function alter(directory, change) {
  const bytes = readFileSync(databaseIn(directory));
  change(bytes);
  writeFileSync(databaseIn(directory), bytes);
}

/** Lowers the count of rows on the page that holds the text. Every row that is left passes its checksum. */
const hideLastRow = (text) => (bytes) => {
  const countAt = (bytes.indexOf(text) & ~4095) + 3;
  bytes.writeUInt16BE(bytes.readUInt16BE(countAt) - 1, countAt);
};

test('damage that hides a topic is found after the start, and the broker then refuses to serve', async () => {
  const dataDir = scratchDirectory();
  const before = await connected({}, { dataDir });
  await (await before.client.producer('hidden')).send('kept');
  await before.broker.close();
  const storage = await openDisk(dataDir);
  await storage.catalog.commit(PADDING);
  await storage.close();
  alter(dataDir, (bytes) => {
    for (let at = bytes.indexOf('/hidden'); at >= 0; at = bytes.indexOf('/hidden')) bytes[at + 1] ^= 1;
  });

  const { broker, client, admin } = await connected({}, { dataDir });
  const refusal = `${databaseIn(dataDir)} is damaged`;
  const naming = expect.stringContaining(refusal);
  await expect
    .poll(() => broker.logs)
    .toContainEqual(expect.objectContaining({ level: 'error', reason: naming }));
  expect(await admin.get('brokers/health')).toMatchObject({ status: 503, body: { reason: naming } });
  expect((await admin.get('persistent/public/default')).body.reason).toEqual(naming);
  await expect(client.producer('hidden')).rejects.toThrow(refusal);
  await expect(client.consumer('hidden')).rejects.toThrow(refusal);
  await broker.close();
  await expect(startBroker({ dataDir })).rejects.toThrow(refusal);
});

test('until the check passes nothing is reclaimed, and meanwhile writes go on under the lock', async () => {
  const { directory, id } = await largeDirectory();
  const waiting = await openDisk(directory, { ...QUICK, checkDelayMs: 600_000 });
  const trimmed = await waiting.openLog(id);
  await trimmed.commit({ trimTo: 3 });
  for (let pass = 0; pass < 20; pass++) await trimmed.commit({ entries: entries('early') });
  expect([waiting.isVerified, segmentsIn(directory).length]).toEqual([false, 3]);
  await waiting.close();

  const logger = recorder();
  const storage = await openDisk(directory, { ...QUICK, logger });
  // Far more pages than SQLite would keep in its write-ahead log.
  for (let round = 0; !storage.isVerified; round++)
    await storage.catalog.commit({
      puts: [{ key: `busy/${round % 50}`, value: String(round).repeat(10_000) }],
    });
  await expect.poll(() => segmentsIn(directory)).not.toContain('0000000001.segment');
  expect(await readAll(await storage.openLog(id))).toHaveLength(20);
  expect([logger.warn.mock.calls, logger.error.mock.calls]).toEqual([[], []]);
  const open = `new (require('@photostructure/sqlite').DatabaseSync)(process.argv[1]).exec('SELECT * FROM store')`;
  expect(() =>
    execFileSync(process.execPath, ['-e', open, databaseIn(directory)], { stdio: 'pipe' }),
  ).toThrow('locked');
});

test('a hidden cursor stops open logs too, and a restored database starts again', async () => {
  const { directory, id } = await largeDirectory();
  const intact = readFileSync(databaseIn(directory));
  alter(directory, hideLastRow('cursor-b'));
  const logger = recorder();
  const storage = await openDisk(directory, { checkDelayMs: 0, logger });
  const log = await storage.openLog(id);
  await storage.catalog.get('cached');
  await expect.poll(() => logger.error).toHaveBeenCalledOnce();
  const calls = [
    log.commit({ entries: entries('late') }),
    log.read(0, { maxEntries: 1, maxBytes: 1 }),
    log.readState(),
    storage.openLog(id),
    storage.catalog.get('cached'),
    storage.catalog.commit({ dropLogs: [id] }),
  ];
  const reason = { code: 'storage-failed', message: expect.stringContaining(databaseIn(directory)) };
  expect(await Promise.allSettled(calls)).toMatchObject(calls.map(() => ({ reason })));
  expect(storage.isVerified).toBe(false);
  await storage.close();

  writeFileSync(databaseIn(directory), intact);
  const restored = await openDisk(directory);
  expect(restored.isVerified).toBe(true);
  expect((await (await restored.openLog(id)).readState()).size).toBe(3);
  expect(existsSync(join(directory, 'geminga.damaged'))).toBe(false);
});

test('a segment that the database has lost sight of is not removed as a leftover', async () => {
  const { directory } = await largeDirectory();
  const connection = new DatabaseSync(':memory:');
  connection.prepare('ATTACH ? AS disk').run(databaseIn(directory));
  connection.exec('DELETE FROM segments WHERE id = 1; DETACH disk');
  connection.close();
  const logger = recorder();
  await openDisk(directory, { ...QUICK, logger });
  expect(segmentsIn(directory)).toHaveLength(3);
  await expect.poll(() => logger.error).toHaveBeenCalledOnce();
  expect(segmentsIn(directory)).toHaveLength(3);
});

test('where no process can be started, the broker makes the check itself, and then removes leftovers', async () => {
  const { directory } = await largeDirectory();
  writeFileSync(join(directory, 'segments', '0000000000.segment'), 'half removed');
  const { execPath } = process;
  process.execPath = join(directory, 'absent');
  onTestFinished(() => void Object.assign(process, { execPath }));
  const logger = recorder();
  const storage = await openDisk(directory, { ...QUICK, logger });
  await expect.poll(() => [storage.isVerified, segmentsIn(directory).length]).toEqual([true, 3]);
  expect(logger.warn).toHaveBeenCalledWith({ reason: expect.stringContaining('ENOENT') }, expect.anything());
});
