import { GemingaError } from '../../base/errors.js';
import type { ProducerLink, Send } from '../../broker/api/index.js';
import type { TopicName } from '../../naming/index.js';
import { narrowInt64 } from '../../protocol/codec.js';
import { encodePayload, type MessageMetadata } from '../../protocol/message-payload.js';
import type { AttachedProducer } from './attachments.js';
import type { PortableId } from './message-id.js';
import { isPassing, type TopicAccess } from './topic-access.js';

export interface PublisherOptions {
  readonly name: string;
  readonly nameIsGenerated: boolean;
  readonly encrypted: boolean;
  readonly initialSequenceId?: number;
  /** How long a message waits for its producer to be attached again. 0 is for ever. */
  readonly sendTimeoutMs: number;
}

/** The metadata that a message brings itself. */
export type OwnMetadata = Omit<MessageMetadata, 'producerName' | 'sequenceId' | 'publishTime'> & {
  readonly sequenceId?: number;
};

interface PendingSend extends Send {
  readonly payload: Buffer;
  readonly deadline: number;
  resolve(id: PortableId): void;
  reject(error: unknown): void;
}

/** A producer on one log. When the broker drops it, it attaches again and repeats what had no answer. */
export class PartitionPublisher {
  /** The publish rate holds the session back until then. */
  throttledUntil = 0;
  readonly #access: TopicAccess;
  readonly #name: TopicName;
  readonly #options: PublisherOptions;
  readonly #pending = new Set<PendingSend>();
  #producer: AttachedProducer | undefined;
  #recovering = false;
  #epoch = 0;
  #lastSequenceId = -1n;

  static async open(
    access: TopicAccess,
    name: TopicName,
    options: PublisherOptions,
  ): Promise<PartitionPublisher> {
    const publisher = new PartitionPublisher(access, name, options);
    const { lastSequenceId } = await access.whileMoving(() => publisher.#attach());
    publisher.#lastSequenceId = BigInt(options.initialSequenceId ?? lastSequenceId);
    access.onEnd(() => publisher.close());
    return publisher;
  }

  private constructor(access: TopicAccess, name: TopicName, options: PublisherOptions) {
    this.#access = access;
    this.#name = name;
    this.#options = options;
  }

  get maxEntryBytes(): number {
    return this.#producer?.maxMessageSize || this.#access.broker.settings.current.maxMessageSize;
  }

  /** Resolves once the entry is stored. Entries are stored in the order of the calls. */
  publish(own: OwnMetadata, body: Buffer): Promise<PortableId> {
    const { name: producerName, sendTimeoutMs } = this.#options;
    const first = BigInt(own.sequenceId ?? this.#lastSequenceId + 1n);
    const last = first + BigInt((own.batchSize ?? 1) - 1);
    const ids = {
      sequenceId: narrowInt64(first),
      highestSequenceId: last > first ? narrowInt64(last) : undefined,
    };
    const publishTime = Date.now();
    const payload = encodePayload({ ...own, ...ids, producerName, publishTime }, body);
    const { maxMessageSize } = this.#access.broker.settings.current;
    if (payload.length > maxMessageSize) {
      const problem = `The message has ${payload.length} bytes with its metadata; maxMessageSize is ${maxMessageSize}`;
      return Promise.reject(new GemingaError('too-large', problem));
    }
    if (last > this.#lastSequenceId) this.#lastSequenceId = last;
    return new Promise((resolve, reject) => {
      const send = { ...ids, payload, deadline: publishTime + (sendTimeoutMs || Infinity), resolve, reject };
      this.#pending.add(send);
      if (this.#producer) this.#transmit(this.#producer, send);
      else void this.#recover();
    });
  }

  #transmit(producer: AttachedProducer, send: PendingSend): void {
    const waitMs = producer.publish(send, send.payload);
    if (waitMs > 0) this.throttledUntil = Date.now() + waitMs;
  }

  async #attach(): Promise<AttachedProducer> {
    const { name, nameIsGenerated, encrypted } = this.#options;
    const options = {
      ...this.#access.clientInfo(name),
      id: 0,
      nameIsGenerated,
      encrypted,
      epoch: this.#epoch++,
    };
    const producer = await this.#access.attach('produce', this.#name, 'create-plain', (host, partition) =>
      host.produce(partition, options, this.#link),
    );
    if (!producer.attached) throw new GemingaError('unavailable', 'The topic is being unloaded. Try again');
    this.#producer = producer;
    for (const send of this.#pending) this.#transmit(producer, send);
    return producer;
  }

  readonly #link: ProducerLink = {
    stored: (send, ledgerId, entryId) =>
      this.#take(send).resolve({ ledgerId, entryId, partition: this.#name.partitionIndex }),
    refused: (send, error) => this.#take(send).reject(error),
    dropped: () => {
      if (!this.#producer) return;
      this.#producer = undefined;
      queueMicrotask(() => void this.#recover());
    },
  };

  #take(send: Send): PendingSend {
    this.#pending.delete(send as PendingSend);
    return send as PendingSend;
  }

  /** A lasting refusal fails the messages that wait, and the next message tries afresh. */
  async #recover(): Promise<void> {
    if (this.#recovering || this.#producer) return;
    this.#recovering = true;
    try {
      await this.#access.retry(
        () => this.#attach(),
        (error) => isPassing(error) && this.#expireOverdue(error as GemingaError),
      );
    } catch (error) {
      for (const send of this.#pending) this.#take(send).reject(error);
    }
    this.#recovering = false;
  }

  #expireOverdue(cause: GemingaError): true {
    const now = Date.now();
    for (const send of this.#pending) {
      if (send.deadline > now) break;
      this.#take(send).reject(new GemingaError(cause.code, `The send timed out: ${cause.message}`));
    }
    return true;
  }

  close(): void {
    this.#producer?.detach();
    this.#producer = undefined;
    for (const send of this.#pending)
      this.#take(send).reject(new GemingaError('unavailable', 'The connection closed'));
  }
}
