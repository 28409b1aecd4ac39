import { hasCode } from '../../base/errors.js';
import { staleHandle } from '../refusals.js';
import { encodeCommits, type LogCommit, payloadBytesOf, rowCountOf } from './commit-format.js';
import { Gatherer } from './gatherer.js';
import type { Pool } from './pool.js';
import type { Space } from './space.js';

/** One larger commit gets a batch to itself. */
const MAX_BATCH_BYTES = 4 * 1024 * 1024;
const MAX_BATCH_ROWS = 4096;
const MAX_WAITING_COMMITS = 200_000;

interface Pending extends LogCommit {
  readonly bytes: number;
  failure: unknown;
}

/** Sends the commits of many logs in one round trip. */
export class CommitBatcher {
  readonly #pool: Pool;
  readonly #space: Space;
  readonly #gatherer: Gatherer<Pending, never>;
  readonly #underWay = new Map<number, Promise<unknown>>();

  constructor(pool: Pool, space: Space) {
    this.#pool = pool;
    this.#space = space;
    this.#gatherer = new Gatherer({
      what: 'commits',
      lanes: pool.connections,
      timeoutMs: pool.timeoutMs,
      maxWaiting: MAX_WAITING_COMMITS,
      shareOf: ({ bytes, change }) => Math.max(bytes / MAX_BATCH_BYTES, rowCountOf(change) / MAX_BATCH_ROWS),
      send: async (batch) => {
        // Everyone locks logs in this order, so no two statements deadlock.
        await this.#send(batch.toSorted((left, right) => left.logId - right.logId));
        return [];
      },
    });
  }

  async commit(commit: LogCommit): Promise<void> {
    const pending: Pending = { ...commit, bytes: payloadBytesOf(commit.change), failure: undefined };
    const done = this.#gatherer.add(pending);
    this.#underWay.set(commit.logId, done);
    try {
      await done;
    } finally {
      if (this.#underWay.get(commit.logId) === done) this.#underWay.delete(commit.logId);
    }
    if (pending.failure) throw pending.failure;
  }

  /** Resolves once the log's commit, if there is one, has ended in any way. */
  async settled(logId: number): Promise<void> {
    await this.#underWay.get(logId)?.catch(() => {});
  }

  /** Sets the `failure` of each commit that did not succeed. */
  async #send(batch: readonly Pending[]): Promise<void> {
    const addsEntries = batch.some(hasEntries);
    try {
      const payload = Buffer.allocUnsafe(batch.reduce((sum, { bytes }) => sum + bytes, 0));
      const values = [...encodeCommits(batch, payload), addsEntries];
      const refused = await (addsEntries
        ? this.#space.writeEntries<number[]>(this.#pool, 'commit_logs', values)
        : this.#pool.write<number[]>('commit_logs', values));
      for (const commit of refused.map((index) => batch[index] as Pending))
        commit.failure = staleHandle(commit.logId);
    } catch (error) {
      // Trims and acknowledgements are what frees a full disk, so they get a try without the entries.
      const spared = hasCode(error, 'storage-full') && addsEntries;
      for (const commit of batch) if (!spared || hasEntries(commit)) commit.failure = error;
      const rest = batch.filter(({ failure }) => !failure);
      if (rest.length > 0) await this.#send(rest);
    }
  }
}

function hasEntries({ change }: LogCommit): boolean {
  return Boolean(change.entries?.length);
}
