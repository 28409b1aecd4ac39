import type { Subscription } from '../../engine/subscription.js';

/** A lone consumer may be sent this many entries beyond its permits. */
const BURST_ENTRIES = 100;

/** How far a reader has got. What waits in its client's queue is not read yet, since a reconnect throws that away. */
export class ReaderProgress {
  /** Its consumer asked for a range of keys. */
  skipsKeys = false;
  readonly #subscription: Subscription;
  #start = 0;
  #startsAtMessage = false;
  #sentTo = 0;
  #queueEntries = 0;
  #acknowledges = false;

  constructor(subscription: Subscription) {
    this.#subscription = subscription;
  }

  /** The first offset that it may still ask for. */
  get offset(): number {
    const { cursor, delivered, type } = this.#subscription;
    // A client that is given a message to start after skips it, and need not acknowledge it.
    const hasSkippedStart = this.#startsAtMessage && cursor.isAcked(this.#start + 1);
    const floor = hasSkippedStart ? cursor.nextUnacked(this.#start + 1) : cursor.floor;
    // Some clients' readers never acknowledge. They have read whatever cannot be in their queue any more.
    const isSilent = !this.#acknowledges && type === 'Exclusive' && delivered.messages > this.#queueEntries;
    return isSilent ? Math.max(floor, this.sentTo - this.#queueEntries) : floor;
  }

  /** The offset after the last that it was sent. */
  get sentTo(): number {
    this.noteSent();
    return this.#sentTo;
  }

  /** Call it once the cursor is in its place. */
  begin(startsAtMessage: boolean): void {
    this.#start = this.#subscription.cursor.floor;
    this.#sentTo = this.#start;
    this.#startsAtMessage = startsAtMessage;
  }

  /** Call it before the last consumer leaves, as the dispatcher goes with that. */
  noteSent(): void {
    this.#sentTo = Math.max(this.#sentTo, this.#subscription.dispatcher?.readOffset ?? 0);
  }

  notePermits(permits: number): void {
    this.#queueEntries = Math.max(this.#queueEntries, permits + BURST_ENTRIES);
  }

  noteAcknowledgement(): void {
    this.#acknowledges = true;
  }
}
