import { GemingaError } from '../../../base/errors.js';
import {
  type BrokerApi,
  namespaceKey,
  type ProducerLink,
  type ProducerOptions,
  type Send,
  topicKey,
} from '../../../broker/api/index.js';
import type { Connection, Endpoint } from '../../../client/connection.js';
import { baseTopicOf, type TopicName } from '../../../naming/index.js';
import type { Int64 } from '../../../protocol/codec.js';
import type { BrokerCommands, Frame } from '../../../protocol/command-table.js';
import type { AttachedProducer } from '../attachments.js';
import type { OwnerLine } from './owner-line.js';

/** A producer on another broker's partition, for as long as that broker keeps it. */
export class RemoteProducer implements AttachedProducer, Endpoint {
  attached = true;
  lastSequenceId: Int64 = -1;
  maxMessageSize = 0;
  readonly #line: OwnerLine;
  readonly #connection: Connection;
  readonly #id: number;
  /** By their place in the send order, which is that of the answers. */
  readonly #unanswered = new Map<number, Send>();
  #sent = 0;
  #answered = 0;
  #link: ProducerLink | undefined;
  #unwatch: (() => void) | undefined;

  static async open(
    broker: BrokerApi,
    line: OwnerLine,
    name: TopicName,
    options: ProducerOptions,
    link: ProducerLink,
  ): Promise<RemoteProducer> {
    const producer = await line.join((connection, id) => new RemoteProducer(line, connection, id));
    try {
      await Promise.all([producer.#attach(name, options), producer.#followSizeLimit(broker, name)]);
    } catch (error) {
      producer.detach();
      throw error;
    }
    producer.#link = link;
    return producer;
  }

  private constructor(line: OwnerLine, connection: Connection, id: number) {
    this.#line = line;
    this.#connection = connection;
    this.#id = id;
  }

  /** The owner keeps the publish rate by not reading, which holds the session back as its receipts stay out. */
  publish(send: Send, payload: Buffer): number {
    const { sequenceId, highestSequenceId } = send;
    this.#unanswered.set(this.#sent++, send);
    this.#connection.send('send', { producerId: this.#id, sequenceId, highestSequenceId }, payload);
    return 0;
  }

  detach(): void {
    if (this.attached) this.#leave(this.#connection.request('closeProducer', { producerId: this.#id }));
  }

  receive({ name, body }: Frame<BrokerCommands>): void {
    if (name !== 'sendReceipt' && name !== 'sendError') return;
    const send = this.#unanswered.get(this.#answered);
    // A receipt for the wrong message would lose the right one.
    if (send === undefined || BigInt(send.sequenceId) !== BigInt(body.sequenceId)) {
      this.#line.hangUp();
      return;
    }
    this.#unanswered.delete(this.#answered++);
    if (name === 'sendError') this.#link?.refused(send, new GemingaError('not-allowed', body.message));
    else this.#link?.stored(send, Number(body.messageId?.ledgerId), Number(body.messageId?.entryId));
  }

  detached(): void {
    this.#leave();
    this.#link?.dropped();
  }

  async #attach(
    topic: TopicName,
    { name, nameIsGenerated, encrypted, epoch }: ProducerOptions,
  ): Promise<void> {
    const { lastSequenceId = -1 } = await this.#line.answer(
      this.#connection.request('producer', {
        topic: topic.fullName,
        producerId: this.#id,
        producerName: name,
        userProvidedName: !nameIsGenerated,
        encrypted,
        epoch,
      }),
    );
    this.lastSequenceId = lastSequenceId;
  }

  /** Batches are packed on this broker, and must fit the topic's policy. */
  #followSizeLimit(broker: BrokerApi, name: TopicName): Promise<void> {
    const read = async (): Promise<void> => {
      this.maxMessageSize = (await broker.rulesOf(name)).maxMessageSize;
    };
    const keys: string[] = [namespaceKey(name), topicKey(name)];
    if (name.partitionIndex !== undefined) keys.push(topicKey(baseTopicOf(name)));
    this.#unwatch = broker.watchCatalog((changed) => {
      // The owner enforces the limit, so a reading that fails can only leave batches the wrong size.
      if (keys.some((key) => changed.includes(key))) read().catch(() => {});
    });
    return read();
  }

  #leave(farewell?: Promise<unknown>): void {
    this.attached = false;
    this.#unwatch?.();
    this.#line.leave(this.#id, farewell);
  }
}
