import { GemingaError } from '../../base/errors.js';
import type { Logger } from '../../base/logger.js';
import type { LiveSettings } from '../../settings/live-settings.js';
import type { Storage } from '../../storage/contract.js';

const MEBIBYTE = 1024 * 1024;
const LEAST_BUDGET_BYTES = 64 * MEBIBYTE;
const BUDGET_OF_UNKNOWN_STORAGE_BYTES = 10 * 1024 * MEBIBYTE;
/** A topic that holds less than this part of the budget has not used it up, and is spared at first. */
const SPARED_SHARE = 0.01;
/** Many small topics could fill the storage too, so from this multiple of the budget on none is spared. */
const HARD_MULTIPLE = 1.5;
const LOGGED_HOLDERS = 5;
const LOG_EVERY_MS = 60_000;

export interface Holding {
  readonly topic: string;
  readonly bytes: number;
  readonly heldFor: 'a first subscription' | 'a reader';
}

function mebibytes(bytes: number): number {
  return Math.ceil(bytes / MEBIBYTE);
}

/** Counts what a broker's topics keep only because nobody has read it, or a reader has not, loaded or not. */
export class UnreadBudget {
  readonly #storage: Pick<Storage, 'freeBytes'>;
  readonly #settings: LiveSettings;
  readonly #logger: Logger;
  readonly #holdings = new Map<number, Holding>();
  readonly #lately = new Set<number>();
  #totalBytes = 0;
  #loggedAt = -Infinity;

  constructor(storage: Pick<Storage, 'freeBytes'>, settings: LiveSettings, logger: Logger) {
    this.#storage = storage;
    this.#settings = settings;
    this.#logger = logger;
  }

  /** A topic that holds more is refused once the budget is used up. */
  get sparedBytes(): number {
    return this.#limitBytes * SPARED_SHARE;
  }

  /** Without a holding, the log holds nothing or is gone. */
  report(logId: number, holding?: Holding): void {
    this.#totalBytes += (holding?.bytes ?? 0) - (this.#holdings.get(logId)?.bytes ?? 0);
    if (holding) {
      this.#holdings.set(logId, holding);
      this.#lately.add(logId);
    } else this.#holdings.delete(logId);
  }

  /** Call it once housekeeping has visited every topic. A log that has not reported since has gone to another broker. */
  forgetSilent(): void {
    for (const logId of this.#holdings.keys()) if (!this.#lately.has(logId)) this.report(logId);
    this.#lately.clear();
  }

  isOver(logId: number): boolean {
    const holding = this.#holdings.get(logId);
    if (!holding) return false;
    const used = this.#totalBytes / this.#limitBytes;
    return used > HARD_MULTIPLE || (used > 1 && holding.bytes > this.sparedBytes);
  }

  /** It names no other topic, since that may be another tenant's. The log does. */
  refusalOf(logId: number): GemingaError | undefined {
    if (!this.isOver(logId)) return undefined;
    this.#logHolders();
    const { topic, bytes, heldFor } = this.#holdings.get(logId) as Holding;
    const remedy =
      heldFor === 'a reader'
        ? 'Let the reader catch up or close it (one that was cut off lets go after 5 minutes)'
        : 'Consume them from the earliest, give the topic a retention policy';
    return new GemingaError(
      'backlog-quota-exceeded',
      `Topic ${topic} keeps ${mebibytes(bytes)} MiB of unread messages for ${heldFor}, and the broker's budget for such ` +
        `messages is used up. ${remedy}, set a message TTL, truncate the topic, or raise maxUnreadMessagesSizeInMB`,
    );
  }

  get #limitBytes(): number {
    const megabytes = this.#settings.current.maxUnreadMessagesSizeInMB;
    if (megabytes !== 0) return megabytes < 0 ? Infinity : megabytes * MEBIBYTE;
    const { freeBytes } = this.#storage;
    if (freeBytes === undefined) return BUDGET_OF_UNKNOWN_STORAGE_BYTES;
    return Math.max((freeBytes + this.#totalBytes) / 2, LEAST_BUDGET_BYTES);
  }

  #logHolders(): void {
    if (Date.now() - this.#loggedAt < LOG_EVERY_MS) return;
    this.#loggedAt = Date.now();
    const largest = [...this.#holdings.values()].sort((a, b) => b.bytes - a.bytes).slice(0, LOGGED_HOLDERS);
    this.#logger.warn(
      {
        budgetMiB: mebibytes(this.#limitBytes),
        heldMiB: mebibytes(this.#totalBytes),
        largest: largest.map(({ topic, bytes, heldFor }) => ({ topic, heldMiB: mebibytes(bytes), heldFor })),
      },
      'Unread messages are over maxUnreadMessagesSizeInMB: refusing the producers of the topics that hold them',
    );
  }
}
