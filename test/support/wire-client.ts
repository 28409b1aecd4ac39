import { once } from 'node:events';
import { connect } from 'node:net';
import { onTestFinished } from 'vitest';
import { brokerCommands } from '../../src/protocol/broker-commands.js';
import { clientCommands } from '../../src/protocol/client-commands.js';
import { FrameReader } from '../../src/protocol/frame-reader.js';
import { FrameWriter } from '../../src/protocol/frame-writer.js';
import { decodePayload, encodePayload } from '../../src/protocol/message-payload.js';
import { SERVER_ERRORS, SUBSCRIPTION_TYPES } from '../../src/protocol/shared-types.js';
import { forgetEarlierReads, watchDispatchReads } from './dispatch-reads.js';

export const EARLIEST = { ledgerId: -1, entryId: -1 };
export const LATEST = { ledgerId: 2n ** 63n - 1n, entryId: 2n ** 63n - 1n };

/** `code` is the name of the wire error, or `Closed`. */
const failure = (code, message) => Object.assign(new Error(message), { code });

/** Opens a socket, and shakes hands unless told not to. It is destroyed when the test ends. */
export async function wireClient(broker: { serviceUrl: string }, { handshake = {} } = {}) {
  const { hostname, port } = new URL(broker.serviceUrl);
  const socket = connect({ host: hostname, port: Number(port), noDelay: true });
  onTestFinished(() => void socket.destroy());
  forgetEarlierReads();
  await once(socket, 'connect');
  const client = new WireClient(socket);
  if (handshake) client.connected = await client.connect(handshake);
  return client;
}

/** A bare client that does nothing unasked: no reconnects, no retries, no batching. */
export class WireClient {
  /** Every frame apart from messages and receipts. */
  frames = [];
  answersPings = true;
  isClosed = false;
  #nextId = 1;
  #requests = new Map();
  #producers = new Map();
  #consumers = new Map();

  constructor(socket) {
    this.socket = socket;
    this.out = new FrameWriter(clientCommands, socket);
    const reader = new FrameReader(brokerCommands, 200 << 20);
    socket.on('data', (chunk) => {
      reader.push(chunk);
      for (let frame = reader.next(); frame; frame = reader.next()) this.#receive(frame);
    });
    socket.on('error', () => {});
    this.closed = new Promise((resolve) => socket.on('close', resolve)).then(() => {
      this.isClosed = true;
      for (const { reject } of this.#requests.values()) reject(failure('Closed', 'connection closed'));
      for (const endpoint of [...this.#producers.values(), ...this.#consumers.values()]) endpoint.end();
    });
  }

  connect(fields) {
    this.out.write('connect', { clientVersion: 'test-client', protocolVersion: 21, ...fields });
    return this.#expect('connected');
  }

  /** Resolves to the body of the answer, or rejects with its error. */
  request(name, fields = {}) {
    const requestId = fields.requestId ?? this.#nextId++;
    this.out.write(name, { ...fields, requestId });
    return this.#expect(requestId);
  }

  /** A round trip, after which the broker has read all that was sent before. */
  ping() {
    return this.request('lookup', { topic: 'ping' });
  }

  async producer(topic, fields = {}) {
    const producer = new TestProducer(this, this.#nextId++);
    this.#producers.set(producer.id, producer);
    producer.success = await this.request('producer', { topic, producerId: producer.id, ...fields });
    return producer;
  }

  /** Starts at the earliest message, with plenty of permits, unless told otherwise. */
  async consumer(topic, { type = 'Exclusive', permits = 1_000_000, subscription = 'sub', ...fields } = {}) {
    const consumer = new TestConsumer(this, this.#nextId++);
    this.#consumers.set(consumer.id, consumer);
    const subType = SUBSCRIPTION_TYPES.indexOf(type);
    await this.request('subscribe', {
      topic,
      subscription,
      subType,
      consumerId: consumer.id,
      startAtEarliest: true,
      ...fields,
    });
    if (permits > 0) consumer.flow(permits);
    return consumer;
  }

  reader(topic, startMessageId = EARLIEST, fields = {}) {
    const subscription = `reader-${this.socket.localPort}-${this.#nextId}`;
    return this.consumer(topic, {
      subscription,
      durable: false,
      startAtEarliest: false,
      startMessageId,
      ...fields,
    });
  }

  #expect(key) {
    if (this.isClosed) return Promise.reject(failure('Closed', 'connection closed'));
    return new Promise((resolve, reject) => this.#requests.set(key, { resolve, reject }));
  }

  #receive({ name, body, payload }) {
    if (name === 'message') return this.#consumers.get(body.consumerId).arrive(body, payload);
    if (name === 'sendReceipt' || name === 'sendError')
      return this.#producers.get(body.producerId).answer(body);
    this.frames.push({ name, ...body });
    if (name === 'ping' && this.answersPings) this.out.write('pong', {});
    if (name === 'closeProducer') this.#producers.get(body.producerId).end();
    if (name === 'closeConsumer') this.#consumers.get(body.consumerId).end();
    if (name === 'activeConsumerChange') this.#consumers.get(body.consumerId).isActive = body.isActive;
    const key = name === 'connected' ? name : body.requestId;
    const request = this.#requests.get(key);
    this.#requests.delete(key);
    if (body.error === undefined) request?.resolve(body);
    else request?.reject(failure(SERVER_ERRORS[body.error], body.message));
  }
}

class TestProducer {
  dropped = false;
  #nextSequenceId = 0;
  #waiting = [];

  constructor(client, id) {
    this.client = client;
    this.id = id;
  }

  /** Resolves to the message id. `metadata` takes any field of a message's metadata. */
  send(value, metadata = {}) {
    const sequenceId = metadata.sequenceId ?? this.#nextSequenceId++;
    const full = {
      producerName: this.success.producerName,
      publishTime: Date.now(),
      ...metadata,
      sequenceId,
    };
    const { highestSequenceId, txnMostBits, txnLeastBits } = metadata;
    return this.sendPayload(encodePayload(full, Buffer.from(value)), {
      sequenceId,
      highestSequenceId,
      txnMostBits,
      txnLeastBits,
    });
  }

  sendAll(values, metadataOf = () => ({})) {
    return Promise.all(values.map((value, index) => this.send(value, metadataOf(value, index))));
  }

  sendPayload(payload, fields = { sequenceId: this.#nextSequenceId++ }) {
    if (this.dropped) return Promise.reject(failure('Closed', 'producer closed'));
    this.client.out.write('send', { producerId: this.id, ...fields }, payload);
    return new Promise((resolve, reject) =>
      this.#waiting.push({ sequenceId: fields.sequenceId, resolve, reject }),
    );
  }

  close() {
    return this.client.request('closeProducer', { producerId: this.id });
  }

  answer({ sequenceId, messageId, error, message }) {
    const send = this.#waiting.shift();
    if (send.sequenceId !== sequenceId)
      send.reject(failure('OutOfOrder', `answered ${sequenceId}, not ${send.sequenceId}`));
    else if (messageId) send.resolve({ ledgerId: messageId.ledgerId, entryId: messageId.entryId });
    else send.reject(failure(SERVER_ERRORS[error], message));
  }

  end() {
    this.dropped = true;
    for (const send of this.#waiting.splice(0)) send.reject(failure('Closed', 'producer closed'));
  }
}

class TestConsumer {
  /** What has arrived and was not taken yet. */
  inbox = [];
  dropped = false;
  #arrived = () => {};

  constructor(client, id) {
    this.client = client;
    this.id = id;
  }

  flow(permits) {
    this.client.out.write('flow', { consumerId: this.id, permits });
  }

  /** Waits for that many entries. */
  async receive(count = 1) {
    while (this.inbox.length < count) {
      if (this.dropped) throw failure('Closed', 'consumer closed');
      await new Promise((resolve) => {
        this.#arrived = resolve;
      });
    }
    return this.inbox.splice(0, count);
  }

  async receiveValues(count) {
    return (await this.receive(count)).map(({ value }) => value);
  }

  /**
   * Takes what arrives until the broker has handled all that was sent, has finished its reads however slow they are,
   * and has then stayed silent for a moment. The reads of a broker in another process cannot be seen.
   */
  async drain() {
    // The reads that earlier commands ask for have begun after this.
    await this.client.ping();
    for (let isQuiet = false; !isQuiet; ) {
      const seen = this.inbox.length;
      const hasRead = watchDispatchReads();
      await new Promise((resolve) => setTimeout(resolve, 15));
      for (let trip = 0; trip < 3; trip++) await this.client.ping();
      isQuiet = seen === this.inbox.length && !hasRead();
    }
    return this.inbox.splice(0);
  }

  async drainValues() {
    return (await this.drain()).map(({ value }) => value);
  }

  /** Takes messages or ids, and waits for the receipt. */
  ack(acked, fields = {}) {
    return this.request('ack', { cumulative: false, messageIds: idsOf(acked), ...fields });
  }

  ackCumulative(acked) {
    return this.ack(acked, { cumulative: true });
  }

  redeliver(messages = [], consumerEpoch = undefined) {
    this.client.out.write('redeliver', { consumerId: this.id, messageIds: idsOf(messages), consumerEpoch });
  }

  request(name, fields = {}) {
    return this.client.request(name, { consumerId: this.id, ...fields });
  }

  close() {
    return this.request('closeConsumer');
  }

  arrive({ messageId, redeliveryCount = 0, ackSet, consumerEpoch }, payload) {
    const { metadata, body } = decodePayload(payload);
    const id = { ledgerId: messageId.ledgerId, entryId: messageId.entryId };
    this.inbox.push({ id, value: body.toString(), body, metadata, redeliveryCount, ackSet, consumerEpoch });
    this.#arrived();
  }

  end() {
    this.dropped = true;
    this.#arrived();
  }
}

function idsOf(messages) {
  return [messages].flat().map((message) => message.id ?? message);
}

/** `['0', '1', …]` */
export function numbered(count, first = 0) {
  return Array.from({ length: count }, (_, index) => String(first + index));
}
