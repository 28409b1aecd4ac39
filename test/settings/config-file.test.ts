import { join } from 'node:path';
import { expect, test } from 'vitest';
import { decodeText, encodeText } from '../../src/base/text-encoding.js';
import { readConfigFile } from '../../src/settings/config-file.js';
import { configFile, scratchDirectory } from './scratch-directory.js';

const MAX_CONFIG_BYTES = 1024 * 1024;

const TEXT = 'owner=Zoë\r\n';
const MARK = '\ufeff';

test.each([
  ['UTF-8', Buffer.from(TEXT)],
  ['UTF-8 with a mark', Buffer.from(MARK + TEXT)],
  ['a comment in Latin-1', Buffer.concat([Buffer.from(TEXT), Buffer.from(' # Zoë', 'latin1')])],
  ['UTF-16LE', Buffer.from(TEXT, 'utf16le')],
  ['UTF-16LE with a mark', Buffer.from(MARK + TEXT, 'utf16le')],
  ['UTF-16BE', Buffer.from(TEXT, 'utf16le').swap16()],
  ['UTF-16BE with a mark', Buffer.from(MARK + TEXT, 'utf16le').swap16()],
])('reads %s', async (_, bytes) => {
  const path = configFile(bytes);
  expect(await readConfigFile(path)).toEqual([{ name: 'owner', value: 'Zoë', source: `${path}:1` }]);
});

test.each(['# é\r\nowner=Zoë', 'owner=a\\\r\n#ë', '\nZoë=1'])('refuses %j in Latin-1', async (text) => {
  const path = configFile(Buffer.from(text, 'latin1'));
  await expect(readConfigFile(path)).rejects.toThrow(/line 2 is not valid UTF-8.*save it as UTF-8/);
});

test('reads an empty file, and one of the greatest size', async () => {
  expect(await readConfigFile(configFile(''))).toEqual([]);
  expect(await readConfigFile(configFile('a=1'.padStart(MAX_CONFIG_BYTES, '\n')))).toHaveLength(1);
});

test.each([
  ['there is no such file', () => join(scratchDirectory(), 'absent.conf')],
  ['it is a directory', scratchDirectory],
  ['it is larger than 1 MiB', () => configFile('#'.repeat(MAX_CONFIG_BYTES + 1))],
  ['it is not text in UTF-8 or UTF-16', () => configFile(Buffer.from([0x1f, 0x8b, 8, 0, 0]))],
])('refuses a path because %s', async (reason, makePath) => {
  const path = makePath();
  await expect(readConfigFile(path)).rejects.toMatchObject({
    code: 'invalid-setting',
    message: `Cannot read the configuration file '${path}': ${reason}`,
  });
});

test.each(['utf-16le', 'utf-16be'])('%s with no mark is read, whatever its first character', (encoding) => {
  const text = '注文: persistent://acme/standalone/shop/orders';
  expect(decodeText(encodeText(text, encoding))).toBe(text);
});
