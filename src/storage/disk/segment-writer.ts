import type { Logger } from '../../base/logger.js';
import { diskFull, failureAt } from './failures.js';
import { type FileSystem, isDiskFull, type WritableFile } from './file-system.js';
import { FrameEncoder } from './frame-format.js';
import {
  encodeSegmentHeader,
  GROUP_HEADER_BYTES,
  type GroupKind,
  SEGMENT_HEADER_BYTES,
  type SegmentPosition,
  sealGroup,
} from './segment-format.js';
import type { SegmentTable } from './segment-table.js';

/** A group holds no more than this, unless one commit does. */
export const MAX_GROUP_BYTES = 4 * 1024 * 1024;
/**
 * A sync that grows the file must also go through the file system's journal. So a small group that grows the file
 * brings zeros with it, which the next groups overwrite. For a large group the extra bytes would cost more.
 */
const PADDING_BYTES = 256 * 1024;
const MAX_PADDED_GROUP_BYTES = 16 * 1024;

/** The last segment as recovery left it. Segment 0 stands for none. */
export interface SegmentTail {
  readonly end: SegmentPosition;
  readonly fileBytes: number;
}

export interface Group {
  readonly kind: GroupKind;
  readonly maxBodyBytes: number;
  encode(encoder: FrameEncoder): void;
  /** Runs in the same tick in which `end` moves, so that a checkpoint sees both or neither. */
  onSynced?(): void;
}

/** Appends groups to the active segment. The caller runs one operation at a time. */
export class SegmentWriter {
  /** Everything before this is synced. */
  end: SegmentPosition;
  /** The bytes of all groups since the store was opened. */
  writtenBytes = 0;
  readonly #files: FileSystem;
  readonly #segments: SegmentTable;
  readonly #logger: Logger;
  readonly #segmentBytes: number;
  readonly #buffer = Buffer.allocUnsafeSlow(GROUP_HEADER_BYTES + MAX_GROUP_BYTES);
  #file: WritableFile | undefined;
  #fileBytes: number;
  #needsNewSegment: boolean;

  constructor(
    parts: { files: FileSystem; segments: SegmentTable; logger: Logger; segmentBytes: number },
    tail: SegmentTail,
  ) {
    this.#files = parts.files;
    this.#segments = parts.segments;
    this.#logger = parts.logger;
    this.#segmentBytes = parts.segmentBytes;
    this.end = tail.end;
    this.#fileBytes = tail.fileBytes;
    this.#needsNewSegment = tail.end.segmentId === 0;
  }

  async append(group: Group): Promise<void> {
    const maxBytes = GROUP_HEADER_BYTES + group.maxBodyBytes;
    const isFull =
      this.end.position > SEGMENT_HEADER_BYTES && this.end.position + maxBytes > this.#segmentBytes;
    if (this.#needsNewSegment || isFull) await this.startNewSegment();
    const at = this.end;
    const buffer = maxBytes > this.#buffer.length ? Buffer.allocUnsafeSlow(maxBytes) : this.#buffer;
    const encoder = new FrameEncoder(buffer, GROUP_HEADER_BYTES, at.segmentId, at.position);
    group.encode(encoder);
    const groupBytes = encoder.end;
    sealGroup(buffer.subarray(0, groupBytes), group.kind, at, this.#segments.salt);
    const paddedBytes = groupBytes + this.#paddingAfter(groupBytes);
    buffer.fill(0, groupBytes, paddedBytes);
    try {
      this.#file ??= await this.#files.openForWriting(this.#segments.pathOf(at.segmentId));
      await this.#file.writeSynced(buffer.subarray(0, paddedBytes), at.position);
    } catch (error) {
      throw await this.#abandonGroup(error);
    }
    this.#fileBytes = Math.max(this.#fileBytes, at.position + paddedBytes);
    this.end = { segmentId: at.segmentId, position: at.position + groupBytes };
    this.writtenBytes += groupBytes;
    this.#segments.markSynced(this.end);
    group.onSynced?.();
  }

  /** Seals the active segment at `end`. Whatever its file holds beyond that is never read. */
  async startNewSegment(): Promise<void> {
    this.#needsNewSegment = true;
    const segmentId = this.end.segmentId + 1;
    const path = this.#segments.pathOf(segmentId);
    try {
      await this.close();
      this.#file = await this.#files.openForWriting(path);
      await this.#file.writeSynced(encodeSegmentHeader(segmentId, this.#segments.salt), 0);
      await this.#files.syncDirectory(this.#segments.directory);
      this.#segments.addAfter(this.end);
    } catch (error) {
      throw isDiskFull(error) ? diskFull(path, error) : failureAt(path, error);
    }
    this.end = { segmentId, position: SEGMENT_HEADER_BYTES };
    this.#fileBytes = SEGMENT_HEADER_BYTES;
    this.#needsNewSegment = false;
  }

  async close(): Promise<void> {
    const file = this.#file;
    this.#file = undefined;
    await file?.close();
  }

  #paddingAfter(groupBytes: number): number {
    const groupEnd = this.end.position + groupBytes;
    if (groupEnd <= this.#fileBytes || groupBytes > MAX_PADDED_GROUP_BYTES) return 0;
    return Math.max(0, Math.min(PADDING_BYTES, this.#segmentBytes - groupEnd));
  }

  /** Makes sure, as far as the disk allows, that a failed group never counts. Returns what to tell its callers. */
  async #abandonGroup(error: unknown): Promise<Error> {
    const path = this.#segments.pathOf(this.end.segmentId);
    if (isDiskFull(error) && (await this.#cutBackToEnd())) return diskFull(path, error);
    // After a failed sync the system may call pages clean that never reached the disk, so the file is given up.
    this.#logger.error({ err: error, file: path }, 'A write failed, so the segment is sealed before it');
    await this.startNewSegment().catch((rollError: unknown) => {
      this.#logger.error({ err: rollError }, 'Cannot start a new segment. The next write tries again');
    });
    return failureAt(path, error);
  }

  async #cutBackToEnd(): Promise<boolean> {
    try {
      await this.#file?.truncateSynced(this.end.position);
      this.#fileBytes = this.end.position;
      return true;
    } catch {
      return false;
    }
  }
}
