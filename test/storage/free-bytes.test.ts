import { expect, test, vi } from 'vitest';
import { nodeFileSystem } from '../../src/storage/disk/file-system.js';
import { createMemoryStorage } from '../../src/storage/memory/memory-storage.js';
import { createLog, entries, openDisk, temporaryDirectory } from './fixtures.js';

test('memory tells what is left of its limit', async () => {
  const storage = createMemoryStorage({ maxBytes: 100 });
  const { log } = await createLog(storage);
  await log.commit({ entries: entries('12345', '678') });
  expect(storage.freeBytes).toBe(92);
  await log.commit({ trimTo: 1 });
  expect(storage.freeBytes).toBe(97);
});

test('the disk tells what is free beyond its reserve, and seldom asks the file system', async () => {
  const freeBytes = vi.fn(() => 1_000_000);
  const storage = await openDisk(await temporaryDirectory(), { files: { ...nodeFileSystem, freeBytes } });
  const readings = new Set(Array.from({ length: 1000 }, () => storage.freeBytes));
  expect([...readings]).toEqual([1_000_000 - 2 * 65_536]);
  expect(freeBytes.mock.calls.length).toBeLessThan(500);
  freeBytes.mockReturnValue(1000);
  await expect.poll(() => storage.freeBytes).toBe(0);
});
