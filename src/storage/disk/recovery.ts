import { setImmediate as nextTurn } from 'node:timers/promises';
import { GemingaError } from '../../base/errors.js';
import type { Logger } from '../../base/logger.js';
import { damaged } from './failures.js';
import type { FileSystem } from './file-system.js';
import { decodeFrameHeader, decodeStateFrame, FrameKind, visitEntries } from './frame-format.js';
import type { LoadedLogs } from './loaded-logs.js';
import {
  decodeGroupHeader,
  GROUP_HEADER_BYTES,
  GroupKind,
  intactGroupBody,
  SEGMENT_HEADER_BYTES,
  type SegmentPosition,
} from './segment-format.js';
import { openSegment } from './segment-reader.js';
import { type SegmentRow, type SegmentTable, segmentIdOf } from './segment-table.js';
import type { SegmentTail } from './segment-writer.js';
import { changeFile, cutTornTail, hasLaterGroup, isAllZeros } from './torn-tail.js';

const SLICE_MS = 5;

interface RecoveryParts {
  readonly files: FileSystem;
  readonly segments: SegmentTable;
  readonly logs: LoadedLogs;
  readonly logger: Logger;
  readonly lastLogId: number;
}

export interface Recovered {
  readonly tail: SegmentTail;
  /** Segments that a crash left half removed, unless damage has hidden their rows. */
  readonly unlistedIds: number[];
}

/** Checks the files against the database, and replays what was written after the last checkpoint. */
export async function recover(parts: RecoveryParts): Promise<Recovered> {
  const { files, segments } = parts;
  const rows = segments.all();
  const leftovers = await checkFiles(parts, rows);
  const replayStart = segments.replayStart();
  let tail: SegmentTail = { end: { segmentId: 0, position: 0 }, fileBytes: 0 };
  for (const row of rows) {
    if (row.id < replayStart.segmentId) continue;
    const from = row.id === replayStart.segmentId ? replayStart.position : SEGMENT_HEADER_BYTES;
    tail = await replaySegment(parts, row, from, row === rows.at(-1));
  }
  if (rows.length > 0 && tail.end.segmentId === 0) {
    throw damaged(
      segments.directory,
      `the checkpoint names segment ${replayStart.segmentId}, which is not listed`,
    );
  }
  const isHalfCreated = (id: number): boolean => id > tail.end.segmentId;
  for (const id of leftovers.filter(isHalfCreated)) await files.remove(segments.pathOf(id));
  return { tail, unlistedIds: leftovers.filter((id) => !isHalfCreated(id)) };
}

/** Returns the segments that a crash left half created or half removed. */
async function checkFiles(
  { files, segments }: RecoveryParts,
  rows: readonly SegmentRow[],
): Promise<number[]> {
  const unlisted = new Set((await files.list(segments.directory)).flatMap((name) => segmentIdOf(name) ?? []));
  for (const { id, syncedBytes } of rows) {
    const path = segments.pathOf(id);
    if (!unlisted.delete(id)) throw new GemingaError('storage-failed', `${path} is missing`);
    const fileBytes = await files.sizeOf(path);
    if (fileBytes < syncedBytes)
      throw damaged(path, `it has ${fileBytes} bytes, but ${syncedBytes} were written`);
  }
  for (const id of unlisted) {
    const path = segments.pathOf(id);
    if (id > (rows.at(-1)?.id ?? 0) && (await files.sizeOf(path)) > SEGMENT_HEADER_BYTES) {
      throw new GemingaError('storage-failed', `${path} is newer than the database, which does not list it`);
    }
  }
  return [...unlisted];
}

async function replaySegment(
  parts: RecoveryParts,
  row: SegmentRow,
  from: number,
  isActive: boolean,
): Promise<SegmentTail> {
  const { files, segments } = parts;
  const path = segments.pathOf(row.id);
  const to = isActive ? await files.sizeOf(path) : row.syncedBytes;
  let rest = await readRange(parts, row.id, from, to);
  let at: SegmentPosition = { segmentId: row.id, position: from };
  let lastGroup: Buffer | undefined;
  let deadlineMs = performance.now() + SLICE_MS;
  for (;;) {
    const header = decodeGroupHeader(rest, at, segments.salt);
    const body = header && intactGroupBody(rest, header);
    if (!header || !body) break;
    for (let start = 0; header.kind !== GroupKind.copies && start < body.length; ) {
      const frame = body.subarray(start);
      start += replayFrame(parts, frame, row.id, at.position + GROUP_HEADER_BYTES + start);
      if (performance.now() < deadlineMs) continue;
      await nextTurn();
      deadlineMs = performance.now() + SLICE_MS;
    }
    lastGroup = rest.subarray(0, GROUP_HEADER_BYTES + body.length);
    rest = rest.subarray(lastGroup.length);
    at = { segmentId: row.id, position: at.position + lastGroup.length };
  }
  const isTorn = !isAllZeros(rest);
  if (at.position < row.syncedBytes || (isTorn && hasLaterGroup(rest, at, segments.salt))) {
    throw damaged(path, `the group at byte ${at.position} fails its checksum`);
  }
  const marked = segments.markedEnd;
  if (marked?.segmentId === row.id && at.position < marked.position) {
    throw damaged(path, `its groups end at byte ${at.position}, but ${marked.position} were synced`);
  }
  if (isTorn) await cutTornTail(parts, path, at.position, rest);
  if (lastGroup && at.position > row.syncedBytes) {
    // It may be only in the page cache, and after a failed sync another sync would not write it.
    const group = lastGroup;
    await changeFile(files, path, (file) => file.writeSynced(group, at.position - group.length));
  }
  return { end: at, fileBytes: isTorn ? at.position : to };
}

async function readRange(parts: RecoveryParts, segmentId: number, from: number, to: number): Promise<Buffer> {
  const file = openSegment(parts.files, parts.segments, segmentId);
  try {
    const bytes = Buffer.allocUnsafeSlow(to - from);
    // A short read must not pass for a torn write.
    if (bytes.length === 0 || (await file.read(bytes, from)) === bytes.length) return bytes;
    throw damaged(parts.segments.pathOf(segmentId), `it cannot be read up to byte ${to}`);
  } finally {
    file.close();
  }
}

/**
 * Applies the frame at the front of `bytes`, and returns its length.
 * A checkpoint that was interrupted may already hold the frame, and applying it again is harmless.
 */
function replayFrame(parts: RecoveryParts, bytes: Buffer, segmentId: number, position: number): number {
  const { logs, segments, lastLogId } = parts;
  const header = decodeFrameHeader(bytes, 0);
  const mismatch = (what: string): GemingaError =>
    damaged(segments.pathOf(segmentId), `the frame at byte ${position} is for log ${header.logId}, ${what}`);
  if (header.logId > lastLogId) throw mismatch('which the database never issued');
  const log = logs.load(header.logId);
  if (!log) return header.bytes;
  if (header.offset > log.end) throw mismatch(`which ends at ${log.end}, before offset ${header.offset}`);
  if (header.kind === FrameKind.state) {
    logs.apply(log, [], decodeStateFrame(bytes, 0, header));
    return header.bytes;
  }
  let endOffset = header.offset;
  visitEntries(bytes, 0, () => {
    endOffset++;
    return true;
  });
  const run = { firstOffset: header.offset, endOffset, segmentId, position, bytes: header.bytes };
  logs.apply(log, header.offset === log.end ? [run] : [], {});
  return header.bytes;
}
