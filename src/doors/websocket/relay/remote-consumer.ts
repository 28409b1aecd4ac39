import { GemingaError } from '../../../base/errors.js';
import {
  ackSetOf,
  Cursor,
  MAX_BATCH_MESSAGES,
  type Position,
  type SubscribeRequest,
} from '../../../broker/api/index.js';
import { failedWith } from '../../../client/client-error.js';
import type { Connection, Endpoint } from '../../../client/connection.js';
import type { TopicName } from '../../../naming/index.js';
import type { BrokerCommand, BrokerCommands, Frame } from '../../../protocol/command-table.js';
import { decodePayload } from '../../../protocol/message-payload.js';
import { SUBSCRIPTION_TYPES } from '../../../protocol/shared-types.js';
import { type AttachedConsumer, type ConsumerListener, permitsUsedBy } from '../attachments.js';
import type { PortableId } from '../message-id.js';
import type { OwnerLine } from './owner-line.js';
import type { OwnerQueries } from './owner-queries.js';

/** Other consumers leave gaps in the copy of the cursor, which would grow unless it learned the owner's floor. */
const ACKS_PER_CURSOR_REFRESH = 4096;
/** An owner that leaves this much of the acknowledgements unread counts as gone. */
const MAX_UNSENT_BYTES = 8 * 1024 * 1024;

/** A consumer on another broker's partition, for as long as that broker keeps it. */
export class RemoteConsumer implements AttachedConsumer, Endpoint {
  attached = true;
  ledgerId = -1;
  /** A copy, which still knows the place after the owner has died. */
  readonly cursor = new Cursor(0);
  readonly #line: OwnerLine;
  readonly #connection: Connection;
  readonly #id: number;
  readonly #request: SubscribeRequest;
  readonly #queries: OwnerQueries;
  #listener: ConsumerListener | undefined;
  /** Rises with each replay, to tell the messages that were already on their way. */
  #epoch = 0;
  /** Those that the owner has, and those of messages on their way here. */
  #permitsOut = 0;
  /** The log has at least this many entries. */
  #knownEnd = 0;
  #acksUntilRefresh = ACKS_PER_CURSOR_REFRESH;
  #wasToldOfEnd = false;
  #unsubscribing: Promise<unknown> | undefined;

  static async open(
    line: OwnerLine,
    queries: OwnerQueries,
    name: TopicName,
    request: SubscribeRequest,
    listener: ConsumerListener,
  ): Promise<RemoteConsumer> {
    const consumer = await line.join(
      (connection, id) => new RemoteConsumer(line, connection, id, request, queries),
    );
    try {
      await consumer.#subscribe(name);
      await line.answer(consumer.#refresh());
    } catch (error) {
      // An owner that is late may have attached the reader. It must keep the place, and free the name for the next try.
      if (!request.durable && failedWith((error as Error).cause, 'Timeout')) line.hangUp();
      consumer.close();
      throw error;
    }
    consumer.#listener = listener;
    line.fill(listener);
    return consumer;
  }

  private constructor(
    line: OwnerLine,
    connection: Connection,
    id: number,
    request: SubscribeRequest,
    queries: OwnerQueries,
  ) {
    this.#line = line;
    this.#connection = connection;
    this.#id = id;
    this.#request = request;
    this.#queries = queries;
  }

  flow(permits: number): void {
    if (permits <= 0) return;
    this.#permitsOut += permits;
    this.#connection.send('flow', { consumerId: this.#id, permits });
  }

  resetPermits(permits: number): void {
    this.flow(permits - this.#permitsOut);
  }

  wake(): void {
    this.#line.readOn();
  }

  acknowledge(positions: readonly Position[], cumulative: boolean): void {
    if (cumulative && !this.#isOrdered) {
      const problem = `A cumulative acknowledgement is not allowed on a ${this.#request.consumer.type} subscription`;
      throw new GemingaError('not-allowed', problem);
    }
    for (const position of positions) {
      const offset = Number(position.entryId);
      if (offset >= this.#knownEnd)
        throw new GemingaError(
          'invalid-value',
          `The topic has no message ${this.ledgerId}:${offset} to acknowledge`,
        );
      if (cumulative) this.cursor.ackBelow(offset);
      this.cursor.ack(offset, ackSetOf(position));
    }
    this.#connection.send('ack', { consumerId: this.#id, cumulative, messageIds: positions });
    if (--this.#acksUntilRefresh === 0) this.#refreshInBackground();
    if (this.#connection.unsentBytes > MAX_UNSENT_BYTES) this.#line.hangUp();
  }

  redeliver(positions: readonly Position[]): void {
    if (this.#isOrdered) this.#epoch++;
    this.#connection.send('redeliver', {
      consumerId: this.#id,
      messageIds: positions,
      consumerEpoch: this.#epoch,
    });
  }

  async batchSizeAt({ entryId, batchIndex = -1, batchSize }: PortableId): Promise<number | undefined> {
    const offset = Number(entryId);
    if (offset >= this.#knownEnd) await this.#line.urgentAnswer(this.#refresh());
    if (batchIndex < 0 || offset < 0 || offset >= this.#knownEnd) return undefined;
    // Most ids say it themselves, which spares fetching the entry for each message of it.
    const isPlausible = batchSize !== undefined && batchSize > 0 && batchSize <= MAX_BATCH_MESSAGES;
    return isPlausible ? batchSize : this.#queries.batchSizeAt(offset);
  }

  async hasReachedEnd(from: number): Promise<boolean> {
    if (from > this.cursor.floor) return this.#queries.endsAt(this.#request.name, from).catch(() => false);
    // The owner's notice follows the last acknowledgement, and may follow the first answer too.
    for (let trips = 0; trips < 2 && !this.#wasToldOfEnd; trips++) {
      if (this.#listener?.isBehind) return false;
      const asking = this.#connection.request('consumerStats', { consumerId: this.#id });
      const stats = await this.#line.urgentAnswer(asking).catch(() => undefined);
      if (stats?.msgBacklog !== 0) return false;
    }
    return this.#wasToldOfEnd;
  }

  countConsumers(): Promise<number> {
    return this.#queries.countConsumers(this.#request.name);
  }

  async unsubscribe(): Promise<void> {
    this.#unsubscribing = this.#connection.request('unsubscribe', { consumerId: this.#id });
    await this.#line.answer(this.#unsubscribing);
  }

  /**
   * The owner keeps a reader's place only if its connection is lost, so that one is left for the line's hang-up to end.
   * The question makes sure that the owner has read its acknowledgements by then.
   */
  detach(): void {
    this.#leave(this.#request.durable ? 'closeConsumer' : 'consumerStats');
  }

  close(): void {
    this.#leave('closeConsumer');
  }

  receive({ name, body, payload }: Frame<BrokerCommands>): void {
    if (name === 'message' && payload) this.#arrived(body, payload);
    else if (name === 'activeConsumerChange') this.#listener?.activeChanged(body.isActive ?? false);
    else if (name === 'reachedEndOfTopic') this.#wasToldOfEnd = true;
  }

  detached(): void {
    this.attached = false;
    this.#line.leave(this.#id);
    this.#listener?.dropped();
  }

  #leave(lastRequest: 'closeConsumer' | 'consumerStats'): void {
    if (!this.attached) return;
    this.attached = false;
    const answered = this.#connection.request(lastRequest, { consumerId: this.#id });
    this.#line.leave(this.#id, answered, this.#unsubscribing);
  }

  get #isOrdered(): boolean {
    const { type } = this.#request.consumer;
    return type === 'Exclusive' || type === 'Failover';
  }

  async #subscribe(topic: TopicName): Promise<void> {
    const { name, durable, startAt, startAtEarliest, consumer } = this.#request;
    await this.#line.answer(
      this.#connection.request('subscribe', {
        topic: topic.fullName,
        subscription: name,
        subType: SUBSCRIPTION_TYPES.indexOf(consumer.type),
        consumerId: this.#id,
        consumerName: consumer.name,
        priorityLevel: consumer.priority,
        readCompacted: consumer.readCompacted,
        durable,
        startMessageId: startAt,
        startAtEarliest,
        forceTopicCreation: false,
        consumerEpoch: this.#epoch,
      }),
    );
  }

  #arrived(message: BrokerCommand<'message'>, payload: Buffer): void {
    const { messageId, redeliveryCount = 0, consumerEpoch = 0 } = message;
    const offset = Number(messageId.entryId);
    const entry = { offset, payload, messageCount: decodePayload(payload).metadata.batchSize ?? 1 };
    const ackSet = ackSetOf({ ...messageId, ackSet: message.ackSet });
    const permits = permitsUsedBy(entry, ackSet);
    this.#knownEnd = Math.max(this.#knownEnd, offset + 1);
    this.#permitsOut -= permits;
    if (consumerEpoch < this.#epoch) this.flow(permits);
    else this.#listener?.deliver(entry, redeliveryCount, ackSet);
    if (this.#listener?.writable === false) this.#line.holdBack(payload.length);
  }

  async #refresh(): Promise<void> {
    const { lastMessageId, markDeletePosition } = await this.#connection.request('getLastMessageId', {
      consumerId: this.#id,
    });
    const floor = Number(markDeletePosition?.entryId ?? -1) + 1;
    this.ledgerId = Number((markDeletePosition ?? lastMessageId).ledgerId);
    this.#knownEnd = Math.max(this.#knownEnd, Number(lastMessageId.entryId) + 1, floor);
    this.cursor.ackBelow(floor);
  }

  #refreshInBackground(): void {
    // The cursor lists its changes for a store, and this one has none.
    this.cursor.takeChanges(() => {});
    void this.#refresh()
      .catch(() => {})
      .then(() => {
        this.#acksUntilRefresh = ACKS_PER_CURSOR_REFRESH;
      });
  }
}
