import { realpathSync } from 'node:fs';
import { hasCode, messageOf } from '../../base/errors.js';
import { decodeLoosely, hasLostBytes, wrongEncodingAt } from '../../base/text-encoding.js';
import type { Failure, Finding, Report } from './diagnostic.js';
import { readCandidate } from './read-candidate.js';
import { markCollisions } from './rules/collision.js';
import { prefilterFor } from './rules/index.js';
import { checkFindingCount, scanText } from './scan-text.js';
import { Sieve } from './sieve.js';
import { walk } from './walk.js';

const ALWAYS_KNOWN = ['standalone', 'global'];

/** Reads every file and changes none. Each of `givenClusters` must be a valid cluster name. */
export function scan(paths: readonly string[], givenClusters: readonly string[]): Report {
  const clusters = new Set([...ALWAYS_KNOWN, ...givenClusters]);
  const prefilter = prefilterFor(clusters);
  const findings: Finding[] = [];
  const failures: Failure[] = [];
  const reported = new Set<string>();
  let filesScanned = 0;

  function fail(file: string, error: unknown): void {
    if (hasCode(error, 'limit-reached')) throw error;
    failures.push({ file, message: `Cannot read it: ${messageOf(error)}` });
  }

  function file(path: string): void {
    try {
      const bytes = readCandidate(path, prefilter);
      filesScanned++;
      if (!bytes) return;
      const text = decodeLoosely(bytes);
      const found = scanText(path, text, clusters);
      if (found.length === 0) return;
      // Two of the given paths may lead to one file.
      const realPath = realpathSync.native(path);
      if (reported.has(realPath)) return;
      reported.add(realPath);
      const isLossy = hasLostBytes(text, bytes);
      const unreadLines = new Set<number>();
      for (const finding of found) {
        if (isLossy && finding.found.includes('\ufffd')) unreadLines.add(finding.line);
        else checkFindingCount(findings.push(finding));
      }
      for (const line of unreadLines) fail(path, wrongEncodingAt(line));
    } catch (error) {
      fail(path, error);
    }
  }

  const sieve = new Sieve(clusters, file);
  for (const path of paths) walk(path, { file: (each) => sieve.add(each), fail });
  sieve.finish();
  // The sieve gives files in no fixed order.
  for (const list of [findings, failures])
    list.sort((a, b) => Number(a.file > b.file) - Number(a.file < b.file));
  return { findings: markCollisions(findings), failures, filesScanned: filesScanned + sieve.ruledOut };
}
