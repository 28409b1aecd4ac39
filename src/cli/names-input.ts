import { messageOf } from '../base/errors.js';
import { decodeText } from '../base/text-encoding.js';

const MAX_INPUT_BYTES = 16 * 1024 * 1024;
const MAX_NAMES = 200_000;

/** A line is never trimmed, because the broker would not trim the name either. */
export async function readNames(): Promise<string[]> {
  if (process.stdin.isTTY) throw new Error('Give names as arguments, or pipe them in, one on each line.');
  const parts: Buffer[] = [];
  let bytes = 0;
  for await (const part of process.stdin as AsyncIterable<Buffer>) {
    bytes += part.length;
    if (bytes > MAX_INPUT_BYTES) throw new Error('Standard input is over 16 MiB.');
    parts.push(part);
  }
  let text: string;
  try {
    text = decodeText(Buffer.concat(parts));
  } catch (error) {
    throw new Error(`Cannot read standard input: ${messageOf(error)}.`);
  }
  // Joined files carry a byte-order mark each, and old Windows tools end a file with Ctrl+Z.
  const lines = (text.endsWith('\x1a') ? text.slice(0, -1) : text).split(/\r\n?|\n/);
  const names = lines.map((line) => line.replace(/^\ufeff+/, '')).filter((line) => line.trim() !== '');
  if (names.length > MAX_NAMES) throw new Error(`Standard input holds over ${MAX_NAMES} names.`);
  return names;
}
