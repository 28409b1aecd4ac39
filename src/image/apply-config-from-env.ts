import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { messageOf } from '../base/errors.js';
import { decodeLoosely, encodeText, encodingOf, hasLostBytes } from '../base/text-encoding.js';

const USAGE = 'Usage: apply-config-from-env.py [--prefix PULSAR_PREFIX_] FILE...';
const OPTIONS = { prefix: { type: 'string', default: 'PULSAR_PREFIX_' } } as const;
const MAX_FILE_BYTES = 1024 * 1024;

/** An entry is a comment, or a line together with those that a backslash joins to it. */
const ENTRY = /[ \t]*[#!].*(?:\r?\n|\r|$)|(?:\\(?:\r\n|[\s\S]|$)|[^\\\r\n])*(?:\r?\n|\r|$)/g;

/** A key that is only in a comment counts as listed, as it does for Pulsar. */
function positionsOfKeys(entries: readonly string[]): Map<string, number> {
  const keyed = (pattern: RegExp) =>
    entries.flatMap((entry, index) => {
      const key = pattern.exec(entry)?.[1];
      return key === undefined ? [] : [[key, index] as const];
    });
  return new Map([...keyed(/^\s*#\s*([\w.-]+)\s*=/), ...keyed(/^\s*([\w.-]+)(?:[\s=:]|$)/)]);
}

/** A bare name counts only if the file lists it, and a prefixed one overrules it. */
function wantedValues(prefix: string, positions: ReadonlyMap<string, number>): Map<string, string> {
  const variables = Object.entries(process.env as Record<string, string>).sort();
  const prefixed = variables
    .filter(([name]) => name.startsWith(prefix) && name !== prefix)
    .map(([name, value]) => [name.slice(prefix.length), value] as const);
  return new Map([...variables.filter(([name]) => positions.has(name)), ...prefixed]);
}

/** Gives one line of ASCII, which reads back as it was whatever the file's encoding. */
function escaped(text: string): string {
  const code = (unit: string) => unit.charCodeAt(0).toString(16).padStart(4, '0');
  return text.replace(/[^ -[\]-~]/g, (unit) => (unit === '\\' ? '\\\\' : `\\u${code(unit)}`));
}

function apply(file: string, prefix: string): void {
  if (statSync(file).size > MAX_FILE_BYTES) throw new Error('it is larger than 1 MiB');
  const bytes = readFileSync(file);
  const encoding = encodingOf(bytes);
  const isWide = encoding !== 'utf-8';
  // Latin-1 leaves every other byte as it is, even in a comment that is not valid UTF-8.
  const text = isWide ? decodeLoosely(bytes) : bytes.toString('latin1');
  if (text.includes('\0') || (isWide && hasLostBytes(text, bytes))) {
    throw new Error('it is not text in UTF-8 or UTF-16');
  }
  // A byte-order mark would hide the first line's key.
  const mark = /^(\ufeff|\xef\xbb\xbf)/.exec(text)?.[0] ?? '';
  const entries: string[] = text.slice(mark.length).match(ENTRY) ?? [];
  const positions = positionsOfKeys(entries);
  const wanted = wantedValues(prefix, positions);
  if (wanted.size === 0) return;
  for (const [key, value] of wanted) {
    const line = `${escaped(key)}=${escaped(value.trim())}\n`;
    const position = positions.get(key);
    if (position === undefined) entries.push(`\n${line}`);
    else entries[position] = line;
  }
  const edited = mark + entries.join('');
  // The file is written in place, since a mounted file cannot be replaced.
  writeFileSync(file, isWide ? encodeText(edited, encoding) : Buffer.from(edited, 'latin1'));
  // Values stay out of the log, because some are keys and tokens.
  console.log(`Set in ${file}: ${[...wanted.keys()].join(', ')}`);
}

function parseCommandLine(args: string[]): { prefix: string; files: string[] } {
  try {
    const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
    if (positionals.length === 0) throw new Error('A file is missing.');
    return { prefix: values.prefix, files: positionals };
  } catch (error) {
    throw new Error(`${messageOf(error)}\n${USAGE}`);
  }
}

/** Writes environment variables into files of Java properties. */
export function applyConfigFromEnv(args: string[]): void {
  const { prefix, files } = parseCommandLine(args);
  if (prefix === '') throw new Error('--prefix is empty, which would copy the whole environment');
  for (const file of files) {
    try {
      apply(file, prefix);
    } catch (error) {
      throw new Error(`Cannot apply the environment to '${file}': ${messageOf(error)}`);
    }
  }
}
