import { GemingaError } from '../base/errors.js';
import type { AckSet } from '../engine/ack-set.js';
import type { Consumer } from '../engine/consumer.js';
import { MAX_BATCH_MESSAGES } from '../engine/entry.js';
import { Subscription } from '../engine/subscription.js';
import { Traffic } from '../engine/traffic.js';
import { COMPACTION_SUBSCRIPTION } from './compaction/topic-compaction.js';
import { DispatchLimiter } from './dispatch-limiter.js';
import type { Position } from './entry-log.js';
import { ReaderProgress } from './keeping/reader-progress.js';
import { SubscriptionFeed } from './subscription-feed.js';
import { type StoredSubscription, subscriptionKey } from './subscription-state.js';
import type { Topic } from './topic.js';
import type { StateSource, StateWrite } from './topic-writer.js';

export type SeekTarget = { readonly position: Position } | { readonly publishTime: number };

export function ackSetOf({ ackSet }: Position): AckSet | undefined {
  return ackSet?.length ? ackSet.slice(0, MAX_BATCH_MESSAGES / 64).map(BigInt) : undefined;
}

/** A subscription of a loaded topic: the engine's subscription, kept fed from the log and stored in its state. */
export class TopicSubscription implements StateSource {
  readonly id: number;
  readonly name: string;
  /** A reader's subscription is not: it ends with its last consumer. */
  readonly durable: boolean;
  readonly engine: Subscription;
  readonly feed: SubscriptionFeed;
  /** Only a reader of a persistent topic has one. */
  readonly reader: ReaderProgress | undefined;
  /** Counts entries. */
  readonly expired = new Traffic();
  /** When it was made, or last had a consumer. */
  lastActive: number;
  #savedLastActive: number;
  readonly #topic: Topic;
  #properties: Readonly<Record<string, string>>;
  #origin: number;
  #deleted = false;

  constructor(
    topic: Topic,
    { id, name, properties, cursor, pendingAcks, lastActive, origin }: StoredSubscription,
    durable: boolean,
  ) {
    this.#topic = topic;
    this.id = id;
    this.name = name;
    this.durable = durable;
    this.#properties = properties;
    this.#origin = origin;
    this.lastActive = lastActive;
    this.#savedLastActive = lastActive;
    const limiter = new DispatchLimiter(topic, name, durable);
    this.engine = new Subscription(cursor, limiter, pendingAcks);
    this.feed = new SubscriptionFeed(topic, this.engine, limiter, () => this.cursorChanged());
    this.reader = !durable && topic.isPersistent ? new ReaderProgress(this.engine) : undefined;
  }

  get properties(): Readonly<Record<string, string>> {
    return this.#properties;
  }

  /** Compaction's own, which expiry, quotas and limits leave alone. */
  get isInternal(): boolean {
    return this.name === COMPACTION_SUBSCRIPTION;
  }

  /** In entries. */
  get backlog(): number {
    return this.engine.cursor.backlog(this.#topic.log.end);
  }

  /** Stores the record and the cursor together. */
  save(properties = this.#properties): Promise<void> {
    this.#properties = properties;
    this.#writeRecord();
    return this.synced();
  }

  /** Before its topic is unloaded. */
  suspend(): void {
    this.dropConsumers();
    if (this.reader) this.#topic.keeper.marks.leave(this.name, true);
    if (this.lastActive !== this.#savedLastActive) this.#writeRecord();
  }

  /** Acknowledges all below the offset. Await `synced` to be sure of it. */
  skipTo(offset: number): void {
    if (offset <= this.engine.cursor.floor) return;
    this.engine.skipTo(Math.min(offset, this.#topic.log.end));
    this.cursorChanged();
  }

  /** Like `skipTo`, but counted as expiry. Returns how many entries that was. */
  expireTo(offset: number): number {
    const before = this.backlog;
    this.skipTo(offset);
    if (this.backlog < before) this.expired.add(before - this.backlog, 0, Date.now());
    return before - this.backlog;
  }

  cursorChanged(): void {
    if (this.durable) this.#topic.writer.stateChanged(this);
    else this.#takeEngineChanges(() => {});
    this.feed.wake();
  }

  synced(): Promise<void> {
    return this.durable ? this.#topic.writer.synced() : Promise.resolve();
  }

  takeChanges(write: StateWrite): void {
    if (!this.#deleted) this.#takeEngineChanges((key, value) => write(subscriptionKey(this.id, key), value));
  }

  /** Consumers are dropped, so that their clients throw away what they had buffered. */
  async seek(target: SeekTarget, readCompacted = false): Promise<void> {
    const { log, isPersistent } = this.#topic;
    if (!isPersistent) {
      throw new GemingaError('not-allowed', 'Seek is not allowed on a non-persistent topic');
    }
    const position = 'position' in target ? target.position : undefined;
    const wanted =
      'position' in target
        ? log.offsetOf(target.position, 0)
        : await this.#topic.offsetAtTime(target.publishTime, readCompacted);
    const offset = Math.max(wanted, this.#topic.firstOffset(readCompacted));
    const isExact = position?.ledgerId === log.id && position.entryId === offset && offset < log.end;
    this.#topic.checkOpen();
    if (this.#deleted)
      throw new GemingaError('subscription-not-found', `Subscription ${this.name} not found`);
    const { keeper, writer } = this.#topic;
    this.dropConsumers();
    keeper.marks.update();
    this.engine.reset(offset, isExact ? ackSetOf(position) : undefined);
    if (this.reader) keeper.marks.place(this.name, this.reader, isExact);
    this.#origin = Math.min(this.#origin, offset);
    this.#writeRecord();
    this.cursorChanged();
    await writer.synced();
  }

  addConsumer(consumer: Consumer): void {
    this.engine.add(consumer);
    this.#topic.subscriptions.limits.noteJoined(consumer.options);
  }

  removeConsumer(consumer: Consumer): void {
    this.reader?.noteSent();
    this.feed.contain(() => this.engine.remove(consumer));
    this.#topic.subscriptions.limits.noteLeft(consumer.options);
    this.lastActive = Date.now();
    this.feed.wake();
  }

  dropConsumers(): void {
    if (this.engine.consumers.size > 0) this.lastActive = Date.now();
    this.reader?.noteSent();
    for (const consumer of this.engine.removeAll()) {
      this.#topic.subscriptions.limits.noteLeft(consumer.options);
      consumer.link.dropped();
    }
    this.feed.wake();
  }

  /** Drops its consumers and its stored state. A reader that may return keeps its place for a while. */
  discard(mayReturn: boolean): void {
    if (this.#deleted) return;
    this.#deleted = true;
    this.dropConsumers();
    const { marks } = this.#topic.keeper;
    if (this.reader) marks.leave(this.name, mayReturn);
    if (!this.durable) return;
    // What compaction has read goes with its subscription.
    if (!this.isInternal) marks.noteRead(this.#origin, this.engine.cursor.floor);
    const { writeState } = this.#topic.writer;
    this.engine.reset(0);
    const { pendingAcks } = this.engine;
    for (const transaction of pendingAcks.transactions) pendingAcks.take(transaction);
    this.#takeEngineChanges((key) => writeState(subscriptionKey(this.id, key), undefined));
    writeState(subscriptionKey(this.id), undefined);
  }

  #takeEngineChanges(write: StateWrite): void {
    this.engine.cursor.takeChanges(write);
    this.engine.pendingAcks.takeChanges(write);
  }

  #writeRecord(): void {
    if (!this.durable || this.#deleted) return;
    const { writeState } = this.#topic.writer;
    const { name, properties, lastActive } = this;
    const record = { name, properties, lastActive, origin: this.#origin };
    writeState(subscriptionKey(this.id), Buffer.from(JSON.stringify(record)));
    this.takeChanges(writeState);
    this.#savedLastActive = lastActive;
  }
}
