import { messageOf } from '../../base/errors.js';
import type { Logger } from '../../base/logger.js';
import type { Pool } from './pool.js';
import type { Space } from './space.js';

const PURGE_INTERVAL_MS = 1000;
const PRUNE_INTERVAL_MS = 60_000;
const KEEP_CHANGES_MS = 5 * 60_000;
const STEP_ROWS = 2000;
const STEP_BYTES = 16 * 1024 * 1024;

interface PurgeStep {
  readonly bytes: number;
  readonly hasMore: boolean;
}

/** Deletes what is dead in short steps, apart from the commits. Every broker sweeps, and skips what another has. */
export class Sweeper {
  readonly #pool: Pool;
  readonly #space: Space;
  readonly #logger: Logger;
  readonly #timer: NodeJS.Timeout;
  #prunedAt = Number.NEGATIVE_INFINITY;
  #isFailing = false;
  #isStopped = false;

  constructor(pool: Pool, space: Space, logger: Logger) {
    this.#pool = pool;
    this.#space = space;
    this.#logger = logger;
    this.#timer = setTimeout(() => void this.#sweep(), PURGE_INTERVAL_MS).unref();
  }

  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
  }

  async #sweep(): Promise<void> {
    try {
      let hasPurged = false;
      for (let hasMore = true; hasMore && !this.#isStopped; ) {
        await this.#pruneIfDue();
        const step = await this.#pool.write<PurgeStep>('purge', [STEP_ROWS, STEP_BYTES]);
        hasPurged ||= step.bytes > 0;
        hasMore = step.hasMore;
      }
      await this.#space.tend(this.#pool, hasPurged);
      this.#isFailing = false;
    } catch (error) {
      if (!this.#isFailing && !this.#isStopped) {
        this.#logger.warn({ reason: messageOf(error) }, 'Cannot delete trimmed entries for now');
      }
      this.#isFailing = true;
    }
    if (!this.#isStopped) this.#timer.refresh();
  }

  async #pruneIfDue(): Promise<void> {
    if (performance.now() - this.#prunedAt < PRUNE_INTERVAL_MS) return;
    const hasMore = await this.#pool.write<boolean>('prune', [STEP_ROWS, KEEP_CHANGES_MS]);
    if (!hasMore) this.#prunedAt = performance.now();
  }
}
