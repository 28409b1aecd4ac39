import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { brotliCompressSync, brotliDecompressSync } from 'node:zlib';
import { vi } from 'vitest';
import { scratchDirectory } from '../support/test-broker.js';

const ROOT = fileURLToPath(new URL('.', import.meta.url));

export const releases = () => readdirSync(ROOT).filter((name) => /^\d/.test(name));

const filesIn = (directory) =>
  readdirSync(directory, { recursive: true }).filter((name) => statSync(join(directory, name)).isFile());

function write(path, bytes) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, bytes, { flag: 'wx' });
}

export function pack(release, kind, directory, receipts) {
  const folder = join(ROOT, release, kind);
  write(join(folder, 'receipts.json'), `${JSON.stringify(receipts)}\n`);
  for (const name of filesIn(directory))
    write(join(folder, `${name}.br`), brotliCompressSync(readFileSync(join(directory, name))));
}

/** Also sets the clock to a minute after the data was written, until the test ends. */
export function unpack(release, kind) {
  const folder = join(ROOT, release, kind);
  const directory = scratchDirectory();
  for (const name of filesIn(folder).filter((file) => file.endsWith('.br')))
    write(join(directory, name.slice(0, -3)), brotliDecompressSync(readFileSync(join(folder, name))));
  const receipts = JSON.parse(readFileSync(join(folder, 'receipts.json'), 'utf8'));
  const shiftMs = receipts.writtenAt + 60_000 - Date.now();
  const realNow = Date.now;
  vi.spyOn(Date, 'now').mockImplementation(() => realNow() + shiftMs);
  return { directory, receipts };
}
