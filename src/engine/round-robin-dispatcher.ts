import type { Consumer } from './consumer.js';
import type { WantedRange } from './dispatcher.js';
import { type Entry, EntryFlag } from './entry.js';
import { SharingDispatcher } from './sharing-dispatcher.js';

/** Shared: consumers take turns, except that all chunks of one message go to one consumer. */
export class RoundRobinDispatcher extends SharingDispatcher {
  /** The consumer whose full socket holds up the next entry, a chunk that only it can take. */
  #awaited: Consumer | undefined;

  override remove(consumer: Consumer): void {
    super.remove(consumer);
    if (this.#awaited === consumer) this.#awaited = undefined;
  }

  override wanted(end: number, now: number): WantedRange | undefined {
    const wanted = super.wanted(end, now);
    if (this.#awaited?.link.writable) this.#awaited = undefined;
    return this.#awaited ? undefined : wanted;
  }

  protected route(entry: Entry, now: number): boolean {
    const next = this.ready.first();
    const consumer = next && entry.flags & EntryFlag.chunk ? this.#chunkOwner(entry, next) : next;
    if (!consumer) return false;
    this.deliver(consumer, entry, now);
    this.ready.sendToBack(consumer);
    return true;
  }

  /** Later chunks go to the owner even without permits, since it can do nothing with half a message. */
  #chunkOwner(entry: Entry, next: Consumer): Consumer | undefined {
    const owner = this.chunks.consumerOf(entry, this.slotOf(entry)) ?? next;
    if (owner.link.writable) return owner;
    this.#awaited = owner;
    return undefined;
  }
}
