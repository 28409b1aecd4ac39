import { readFileSync } from 'node:fs';
import { messageOf } from '../../base/errors.js';
import {
  decodeLoosely,
  type Encoding,
  encodeText,
  encodingOf,
  hasLostBytes,
} from '../../base/text-encoding.js';
import type { Finding, Report } from './diagnostic.js';
import { replaceFile } from './replace-file.js';

const BEYOND_ASCII = /[\u0080-\uffff]+/g;

export interface Rewrite {
  readonly file: string;
  /** With `latin1`, each character stands for one byte of a file that is not valid UTF-8. */
  readonly encoding: Encoding | 'latin1';
  readonly before: string;
  readonly after: string;
}

export interface RewriteOptions {
  readonly write: boolean;
  readonly onRewrite?: (rewrite: Rewrite) => void;
}

/** Works out each file's new text, one file at a time. A file that fails stays as it was. */
export function rewriteFiles(report: Report, { write, onRewrite }: RewriteOptions): Report {
  const fixesByFile = new Map<string, Finding[]>();
  for (const finding of report.findings.filter(({ fixable }) => fixable)) {
    if (!fixesByFile.get(finding.file)?.push(finding)) fixesByFile.set(finding.file, [finding]);
  }
  const failures = [...report.failures];
  const written = new Set<string>();
  for (const [file, fixes] of fixesByFile) {
    try {
      const rewrite = rewriteOf(file, fixes);
      if (write) {
        const { after, encoding } = rewrite;
        replaceFile(file, encoding === 'latin1' ? Buffer.from(after, encoding) : encodeText(after, encoding));
        written.add(file);
      }
      onRewrite?.(rewrite);
    } catch (error) {
      failures.push({ file, message: `Cannot fix it: ${messageOf(error)}` });
    }
  }
  const findings = report.findings.map((finding) =>
    finding.fixable && written.has(finding.file) ? { ...finding, fixed: true } : finding,
  );
  return { ...report, findings, failures };
}

function rewriteOf(file: string, fixes: readonly Finding[]): Rewrite {
  const bytes = readFileSync(file);
  const [before, encoding] = [decodeLoosely(bytes), encodingOf(bytes)];
  const after = withFixes(before, fixes);
  if (!hasLostBytes(before, bytes)) return { file, encoding, before, after };
  if (encoding !== 'utf-8') throw new Error('It is UTF-16 with an odd number of bytes or half a character.');
  // Decoding keeps each ASCII byte, so the runs between them pair up, and the file's own can be put back.
  if (before.match(BEYOND_ASCII)?.join() !== after.match(BEYOND_ASCII)?.join())
    throw new Error('It is not valid UTF-8. Save it as UTF-8.');
  const raw = bytes.toString('latin1');
  const runs = raw.matchAll(BEYOND_ASCII);
  const restored = after.replace(BEYOND_ASCII, () => runs.next().value?.[0] ?? '');
  return { file, encoding: 'latin1', before: raw, after: restored };
}

function withFixes(text: string, fixes: readonly Finding[]): string {
  let [result, at] = ['', 0];
  for (const { offset, found, replacement = found } of fixes) {
    if (!text.startsWith(found, offset)) throw new Error('It changed during the scan. Scan again.');
    result += text.slice(at, offset) + replacement;
    at = offset + found.length;
  }
  return result + text.slice(at);
}
