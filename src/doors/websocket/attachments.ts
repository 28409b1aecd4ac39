import { GemingaError } from '../../base/errors.js';
import {
  type AckSet,
  type Cursor,
  countWaiting,
  type Entry,
  type PartitionRef,
  type Position,
  type ProducerLink,
  type ProducerOptions,
  type Send,
  type SubscribeRequest,
} from '../../broker/api/index.js';
import type { Int64 } from '../../protocol/codec.js';
import type { PortableId } from './message-id.js';

export interface Attachment {
  readonly attached: boolean;
  detach(): void;
}

export interface AttachedProducer extends Attachment {
  readonly lastSequenceId: Int64;
  /** The topic's own limit, or 0. */
  readonly maxMessageSize: number;
  /** Returns how many milliseconds the session must wait before its next send. */
  publish(send: Send, payload: Buffer): number;
}

export interface AttachedConsumer extends Attachment {
  readonly ledgerId: number;
  /** Has at least this consumer's own acknowledgements. */
  readonly cursor: Pick<Cursor, 'floor' | 'isAcked' | 'ackSetOf'>;
  flow(permits: number): void;
  /** Sets the permits anew, once all that was delivered is void. */
  resetPermits(permits: number): void;
  /** For when its listener has room again. */
  wake(): void;
  acknowledge(positions: readonly Position[], cumulative: boolean): void;
  redeliver(positions: readonly Position[]): void;
  /** For an id that was not delivered here, before it is acknowledged. Undefined unless its entry is a batch. */
  batchSizeAt(id: PortableId): Promise<number | undefined>;
  /** Whether the topic is terminated, and the subscription has acknowledged all of it from this offset on. */
  hasReachedEnd(from: number): Promise<boolean>;
  /** Those of its subscription, itself included. */
  countConsumers(): Promise<number>;
  unsubscribe(): Promise<void>;
  /** For a client that has left for good. After `detach`, a reader's place is kept for a while. */
  close(): void;
}

export type DeliveredEntry = Pick<Entry, 'offset' | 'payload' | 'messageCount'>;

export function permitsUsedBy({ messageCount }: DeliveredEntry, ackSet: AckSet | undefined): number {
  return ackSet ? Math.min(countWaiting(ackSet), messageCount) : messageCount;
}

/** None of these may call back into the broker. */
export interface ConsumerListener {
  readonly writable: boolean;
  /** Whether entries that it was given still wait for the client. */
  readonly isBehind: boolean;
  /** Counts an entry that is on its way against the sockets' budget. A negative number gives the bytes back. */
  reserve(bytes: number): void;
  deliver(entry: DeliveredEntry, redeliveryCount: number, ackSet: AckSet | undefined): void;
  activeChanged(isActive: boolean): void;
  dropped(): void;
}

/** Where a partition is served: by this broker, or by another. The rest of the door cannot tell which. */
export interface PartitionHost {
  produce(partition: PartitionRef, options: ProducerOptions, link: ProducerLink): Promise<AttachedProducer>;
  subscribe(
    partition: PartitionRef,
    request: SubscribeRequest,
    listener: ConsumerListener,
  ): Promise<AttachedConsumer>;
}

/** The broker that was taken for the owner has gone, or is handing the partition on. */
export class OwnerAwayError extends GemingaError {
  constructor(message: string, options?: ErrorOptions) {
    super('unavailable', message, options);
  }
}
