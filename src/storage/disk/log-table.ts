import { crc32c } from '@node-rs/crc32';
import { asBuffer, BLOB, type Database } from './database.js';
import { damaged } from './failures.js';

const STATE_PAGE_ROWS = 256;
const PURGE_STEP_ROWS = 64;

export interface LogBounds {
  readonly start: number;
  readonly end: number;
}

/** Which logs exist, with their bounds and state as of the last checkpoint. SQLite has no checksums, so rows do. */
export class LogTable {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  boundsOf(logId: number): LogBounds | undefined {
    const row = this.#database.get<LogBounds & { checksum: number }>(
      'SELECT start_offset AS start, end_offset AS "end", checksum FROM logs WHERE id = ?',
      logId,
    );
    if (row && row.checksum !== boundsChecksum(logId, row)) {
      throw damaged(this.#database.path, `the bounds of log ${logId} fail their checksum`);
    }
    return row;
  }

  idsAfter(logId: number, limit: number): number[] {
    const sql = 'SELECT id FROM logs WHERE id > ? ORDER BY id LIMIT ?';
    return this.#database.all<{ id: number }>(sql, logId, limit).map(({ id }) => id);
  }

  /** Creates the log if it is new. */
  setBounds(logId: number, bounds: LogBounds): void {
    const checksum = boundsChecksum(logId, bounds);
    this.#database.run('REPLACE INTO logs VALUES (?, ?, ?, ?)', logId, bounds.start, bounds.end, checksum);
  }

  /** The log's state and extents may be many rows, so they are left for a later purge. */
  drop(logId: number): void {
    if (this.#database.run('DELETE FROM logs WHERE id = ?', logId) === 0) return;
    this.#database.run('INSERT INTO dropped_logs VALUES (?)', logId);
  }

  isInUse(logId: number): boolean {
    const sql = 'SELECT 1 FROM logs WHERE id = ? UNION ALL SELECT 1 FROM dropped_logs WHERE id = ?';
    return this.#database.get(sql, logId, logId) !== undefined;
  }

  nextToPurge(): number | undefined {
    return this.#database.get<{ id: number }>('SELECT id FROM dropped_logs LIMIT 1')?.id;
  }

  /** Deletes a dropped log's state a step at a time, and then forgets the log. */
  *purge(logId: number): Generator<undefined> {
    const sql = `DELETE FROM log_state WHERE log_id = ? AND key IN
      (SELECT key FROM log_state WHERE log_id = ? LIMIT ${PURGE_STEP_ROWS})`;
    while (this.#database.run(sql, logId, logId) === PURGE_STEP_ROWS) yield;
    this.#database.run('DELETE FROM dropped_logs WHERE id = ?', logId);
  }

  /** `undefined` deletes the key. */
  setState(logId: number, key: string, value: Buffer | undefined): void {
    const keyBytes = Buffer.from(key);
    if (!value) {
      this.#database.run(`DELETE FROM log_state WHERE log_id = ? AND key = ${BLOB}`, logId, keyBytes);
      return;
    }
    const sql = `REPLACE INTO log_state VALUES (?, ${BLOB}, ${BLOB}, ?)`;
    this.#database.run(sql, logId, keyBytes, value, stateChecksum(logId, keyBytes, value));
  }

  /** Adds one page of the state to `into`, and returns the key that the next page begins at, if there is one. */
  readStatePage(logId: number, fromKey: Buffer, into: Map<string, Buffer>): Buffer | undefined {
    const rows = this.#database.all<{ key: Uint8Array; value: Uint8Array; checksum: number }>(
      `SELECT key, value, checksum FROM log_state WHERE log_id = ? AND key >= ${BLOB}
        ORDER BY key LIMIT ${STATE_PAGE_ROWS + 1}`,
      logId,
      fromKey,
    );
    for (const row of rows.slice(0, STATE_PAGE_ROWS)) {
      const key = asBuffer(row.key);
      const value = asBuffer(row.value);
      if (row.checksum !== stateChecksum(logId, key, value)) {
        throw damaged(this.#database.path, `the state of log ${logId} fails its checksum`);
      }
      into.set(key.toString(), value);
    }
    const next = rows[STATE_PAGE_ROWS];
    return next && asBuffer(next.key);
  }
}

function boundsChecksum(logId: number, { start, end }: LogBounds): number {
  return crc32c(`${logId} ${start} ${end}`);
}

function stateChecksum(logId: number, key: Buffer, value: Buffer): number {
  return crc32c(value, crc32c(key, logId >>> 0));
}
