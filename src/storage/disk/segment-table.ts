import { join } from 'node:path';
import type { Database } from './database.js';
import { damaged } from './failures.js';
import { SEGMENT_HEADER_BYTES, type SegmentPosition } from './segment-format.js';

export interface SegmentRow {
  readonly id: number;
  /** Exact for a sealed segment. The last segment, which is the active one, may hold more. */
  readonly syncedBytes: number;
  /** The bytes of the frames that the index points at. */
  readonly liveBytes: number;
}

const SELECT_SEGMENTS = 'SELECT id, synced_bytes AS syncedBytes, live_bytes AS liveBytes FROM segments';

export function segmentIdOf(fileName: string): number | undefined {
  return /^\d{10}\.segment$/.test(fileName) ? Number.parseInt(fileName, 10) : undefined;
}

/** Which segments exist, and where recovery begins. A file is listed before it is written to, and until it is dead. */
export class SegmentTable {
  readonly directory: string;
  /** A random number that ties the segments to this database. */
  readonly salt: number;
  readonly #database: Database;

  constructor(database: Database, directory: string) {
    this.#database = database;
    this.directory = directory;
    this.salt = this.#storeRow().salt;
  }

  pathOf(segmentId: number): string {
    return join(this.directory, `${String(segmentId).padStart(10, '0')}.segment`);
  }

  all(): SegmentRow[] {
    return this.#database.all(`${SELECT_SEGMENTS} ORDER BY id`);
  }

  /** The segments of which the index uses less than half, emptiest first. */
  sparse(): SegmentRow[] {
    return this.#database.all(`${SELECT_SEGMENTS} WHERE live_bytes * 2 < synced_bytes ORDER BY live_bytes`);
  }

  /** Seals the active segment at `end`, and makes the next one active. */
  addAfter(end: SegmentPosition): void {
    this.#database.transaction(() => {
      this.recordSynced(end);
      this.#database.run('INSERT INTO segments VALUES (?, ?, 0)', end.segmentId + 1, SEGMENT_HEADER_BYTES);
    });
  }

  recordSynced({ segmentId, position }: SegmentPosition): void {
    const sql = 'UPDATE segments SET synced_bytes = ? WHERE id = ? AND synced_bytes < ?';
    this.#database.run(sql, position, segmentId, position);
  }

  /** How far the segments were synced before this start, as far as is known. */
  get markedEnd(): SegmentPosition | undefined {
    return this.#database.mark?.found;
  }

  markSynced(end: SegmentPosition): void {
    this.#database.mark?.noteSegments(end);
  }

  /** Unlists the segment if neither the index nor recovery needs it. Returns whether it did. */
  removeIfUnused(segmentId: number): boolean {
    const sql = `DELETE FROM segments WHERE id = ? AND id < (SELECT replay_segment_id FROM store)
      AND NOT EXISTS (SELECT 1 FROM extents WHERE segment_id = ?)`;
    return this.#database.run(sql, segmentId, segmentId) > 0;
  }

  replayStart(): SegmentPosition {
    const row = this.#storeRow();
    return { segmentId: row.replay_segment_id, position: row.replay_position };
  }

  setReplayStart({ segmentId, position }: SegmentPosition): void {
    this.#database.run('UPDATE store SET replay_segment_id = ?, replay_position = ?', segmentId, position);
  }

  #storeRow(): StoreRow {
    const row = this.#database.get<StoreRow>('SELECT salt, replay_segment_id, replay_position FROM store');
    if (!row) throw damaged(this.#database.path, 'the table "store" is empty');
    return row;
  }
}

interface StoreRow {
  salt: number;
  replay_segment_id: number;
  replay_position: number;
}
