import type { WhenMissing } from '../../admission/admission.js';
import { GemingaError, hasCode } from '../../base/errors.js';
import type { AckSet, Position, SubscribeRequest } from '../../broker/api/index.js';
import type { TopicName } from '../../naming/index.js';
import {
  type AttachedConsumer,
  type ConsumerListener,
  type DeliveredEntry,
  permitsUsedBy,
} from './attachments.js';
import { isPassing, type TopicAccess } from './topic-access.js';

/** An entry as the broker dispatched it. */
export interface Arrival {
  readonly source: PartitionSource;
  /** The source's round at the time. An arrival of an earlier round will be dispatched again, and is void. */
  readonly round: number;
  readonly entry: DeliveredEntry;
  readonly redeliveryCount: number;
  readonly ackSet: AckSet | undefined;
}

/** Where a source's entries go. None of these may call back into the broker. */
export interface ArrivalSink {
  readonly hasRoom: boolean;
  readonly isBehind: boolean;
  reserve(bytes: number): void;
  arrived(arrival: Arrival): void;
  /** All that the source has delivered and that is not acknowledged will come again. */
  rewound(source: PartitionSource): void;
  /** The source cannot be attached again. */
  lost(source: PartitionSource, error: unknown): void;
}

export interface SourceOptions {
  readonly request: SubscribeRequest;
  readonly permits: number;
  readonly whenMissing: WhenMissing;
}

/** A consumer on one log, which attaches again when the broker drops it. */
export class PartitionSource {
  readonly name: TopicName;
  /** Absent while it is being attached again. */
  session: AttachedConsumer | undefined;
  ledgerId = -1;
  round = 0;
  /** The offset after the last entry that was handed on whole. */
  sentTo = 0;
  readonly #access: TopicAccess;
  readonly #options: SourceOptions;
  readonly #sink: ArrivalSink;
  /** Where a subscription that is not stored goes on after its topic was unloaded. */
  #startAt: Position | undefined;
  #started = false;
  #closed = false;

  constructor(access: TopicAccess, name: TopicName, options: SourceOptions, sink: ArrivalSink) {
    this.#access = access;
    this.name = name;
    this.#options = options;
    this.#sink = sink;
    this.#startAt = options.request.startAt;
  }

  async attach(): Promise<void> {
    const { request, permits, whenMissing } = this.#options;
    const session = await this.#access.attach(
      { subscription: request.name },
      this.name,
      whenMissing,
      (host, partition) =>
        host.subscribe(partition, { ...request, startAt: this.#startAt }, this.#listener()),
    );
    if (this.#closed) return session.detach();
    if (!session.attached) throw new GemingaError('unavailable', 'The topic is being unloaded. Try again');
    this.session = session;
    if (session.ledgerId !== this.ledgerId) this.sentTo = 0;
    this.ledgerId = session.ledgerId;
    // The broker takes a reader that never acknowledges to have read all that it was sent. This says that ours does.
    if (!request.durable) session.acknowledge([], false);
    if (this.#started) session.flow(permits);
  }

  /** Nothing arrives before this. */
  start(): void {
    this.#started = true;
    this.session?.flow(this.#options.permits);
  }

  /** Lets the broker send as many messages as this entry held. */
  consumed({ round, entry, ackSet }: Arrival): void {
    if (round !== this.round) return;
    this.sentTo = Math.max(this.sentTo, entry.offset + 1);
    this.session?.flow(permitsUsedBy(entry, ackSet));
  }

  /** Does nothing while detached: the entries then come again. */
  acknowledge(offsets: readonly number[], ackSet?: AckSet, cumulative = false): void {
    const positions = offsets.map((entryId) => ({ ledgerId: this.ledgerId, entryId, ackSet }));
    this.session?.acknowledge(positions, cumulative);
  }

  redeliver(offsets: readonly number[]): void {
    const { session, ledgerId } = this;
    if (!session) return;
    const { type } = this.#options.request.consumer;
    if (type === 'Exclusive' || type === 'Failover') this.#startOver(session);
    session.redeliver(offsets.map((entryId) => ({ ledgerId, entryId })));
  }

  close(mayReturn: boolean): void {
    this.#closed = true;
    this.round++;
    if (mayReturn) this.session?.detach();
    else this.session?.close();
    this.session = undefined;
  }

  /** The broker replays an ordered subscription from its first unacknowledged entry. */
  #startOver(session: AttachedConsumer): void {
    this.round++;
    if (this.#started) session.resetPermits(this.#options.permits);
    this.#sink.rewound(this);
  }

  #listener(): ConsumerListener {
    const sink = this.#sink;
    return {
      get writable(): boolean {
        return sink.hasRoom;
      },
      get isBehind(): boolean {
        return sink.isBehind;
      },
      reserve: (bytes) => sink.reserve(bytes),
      deliver: (entry, redeliveryCount, ackSet) =>
        sink.arrived({ source: this, round: this.round, entry, redeliveryCount, ackSet }),
      activeChanged: (isActive) => {
        if (!isActive && this.session) this.#startOver(this.session);
      },
      dropped: () => this.#dropped(),
    };
  }

  #dropped(): void {
    if (!this.session) return;
    this.#startAt = { ledgerId: this.ledgerId, entryId: this.session.cursor.floor };
    this.session = undefined;
    this.round++;
    this.#sink.rewound(this);
    queueMicrotask(() => {
      this.#access
        .retry(
          () => this.attach(),
          (error) => !this.#closed && (isPassing(error) || hasCode(error, 'consumer-busy')),
        )
        .catch((error) => this.#closed || this.#sink.lost(this, error));
    });
  }
}
