import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode } from '../../base/errors.js';
import { diskFull } from './failures.js';
import type { Pool } from './pool.js';

/** The write that released the reserve has this long to use it, before entries take it back. */
const RESERVE_GRACE_MS = 250;
const TOP_UP_INTERVAL_MS = 60_000;
/** A vacuum may leave index pages, and rows that an open transaction can see, for the next one. */
const VACUUM_AGAIN_MS = 5000;

/** Without INDEX_CLEANUP, PostgreSQL skips the indexes when few rows are dead, and their pages stay taken. */
const VACUUM = `VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON) geminga.chunks, geminga.log_state, geminga.purges,
  geminga.logs, geminga.claims, geminga.catalog, geminga.catalog_changes`;

/** Keeps entries out of the reserve of `sql/reserve.ts`, and makes freed space usable soon when the disk is full. */
export class Space {
  /** Whether the latest entries were refused for lack of space. */
  #isFull = false;
  #refusedAt = Number.NEGATIVE_INFINITY;
  #vacuumedAt = Number.NEGATIVE_INFINITY;
  #toppedUpAt = Number.NEGATIVE_INFINITY;

  /** The procedure gives null, and writes nothing, while the reserve is released. */
  async writeEntries<T>(pool: Pool, procedure: string, values: readonly unknown[]): Promise<T> {
    try {
      const result =
        (await pool.writeOutsideReserve<T | null>(procedure, values)) ??
        (await this.#retakeReserve(pool).then(() => pool.writeOutsideReserve<T | null>(procedure, values)));
      if (result === null) throw diskFull(pool.label);
      this.#isFull = false;
      return result;
    } catch (error) {
      if (hasCode(error, 'storage-full')) {
        this.#isFull = true;
        this.#refusedAt = performance.now();
      }
      throw error;
    }
  }

  /** Runs after each sweep. Autovacuum would keep producers waiting for a minute, and may itself lack a page. */
  async tend(pool: Pool, hasPurged: boolean): Promise<void> {
    const now = performance.now();
    const isStillRefused = this.#refusedAt > this.#vacuumedAt && now - this.#vacuumedAt > VACUUM_AGAIN_MS;
    const vacuums = this.#isFull && (hasPurged || isStillRefused);
    if (vacuums) {
      await pool.withReserve(() => pool.execute(VACUUM));
      this.#vacuumedAt = performance.now();
    }
    if (vacuums || now - this.#toppedUpAt > TOP_UP_INTERVAL_MS) {
      await pool.writeOutsideReserve('fill_reserve', [false]);
      this.#toppedUpAt = now;
    }
  }

  async #retakeReserve(pool: Pool): Promise<void> {
    await sleep(RESERVE_GRACE_MS);
    await pool.writeOutsideReserve('fill_reserve', [true]);
  }
}
