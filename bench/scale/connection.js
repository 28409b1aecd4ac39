import { connect } from 'node:net';
import {
  brokerCommands,
  clientCommands,
  encodePayload,
  FrameReader,
  FrameWriter,
  SUBSCRIPTION_TYPES,
} from './protocol.js';

const MAX_FRAME_BYTES = 129 * 1024 * 1024;
const PROTOCOL_VERSION = 21;

export function messageOf(bytes, metadata = {}) {
  const common = { producerName: 'scale', sequenceId: 0, publishTime: Date.now() };
  return encodePayload({ ...common, ...metadata }, Buffer.alloc(bytes, 'x'));
}

/** A client light enough to leave the broker as the bottleneck. Any refusal or lost socket ends the run. */
export class Connection {
  #socket;
  #writer;
  #lastId = 0;
  #isClosed = false;
  /** By the id of a request, producer, consumer or watcher. */
  #listeners = new Map();

  static async open(serviceUrl) {
    const connection = new Connection(new URL(serviceUrl));
    connection.#writer.write('connect', { clientVersion: 'scale', protocolVersion: PROTOCOL_VERSION });
    await connection.#answer(0);
    return connection;
  }

  constructor({ hostname, port }) {
    this.#socket = connect({ host: hostname, port: Number(port), noDelay: true });
    this.#writer = new FrameWriter(clientCommands, this.#socket);
    const reader = new FrameReader(brokerCommands, MAX_FRAME_BYTES);
    this.#socket.on('data', (chunk) => {
      reader.push(chunk);
      for (let frame = reader.next(); frame; frame = reader.next()) this.#received(frame);
    });
    this.#socket.on('close', () => {
      if (!this.#isClosed) throw new Error('The broker closed a connection.');
    });
  }

  close() {
    this.#isClosed = true;
    this.#socket.destroy();
  }

  async producer(topic, fields = {}) {
    const producerId = ++this.#lastId;
    await this.request('producer', { topic, producerId, ...fields });
    let sequenceId = 0;
    /** Sends `payloadAt(0)` and so on, with at most `window` of them waiting for a receipt. */
    const send = (count, payloadAt, window = 2000, fieldsAt = () => undefined) =>
      new Promise((resolve) => {
        let sent = 0;
        let receipts = 0;
        const sendNext = () =>
          this.#writer.write(
            'send',
            { producerId, sequenceId: sequenceId++, ...fieldsAt(sent) },
            payloadAt(sent++),
          );
        this.#listeners.set(producerId, () => {
          if (++receipts === count) resolve();
          else if (sent < count) sendNext();
        });
        while (sent < Math.min(count, window)) sendNext();
      });
    return { send, close: () => this.#detach('closeProducer', { producerId }, producerId) };
  }

  async consumer(topic, type = 'Exclusive', fields = {}) {
    const consumerId = ++this.#lastId;
    const subType = SUBSCRIPTION_TYPES.indexOf(type);
    await this.request('subscribe', {
      topic,
      subscription: 'scale',
      subType,
      consumerId,
      startAtEarliest: true,
      ...fields,
    });
    /** Keeps up to `window` permits with the broker, and acknowledges each message for which `take` is true. */
    const receive = (take, window = 1000) => {
      const permits = Math.ceil(window / 2);
      let received = 0;
      let messageIds = [];
      const acknowledge = () => {
        this.#writer.write('ack', { consumerId, cumulative: false, messageIds });
        messageIds = [];
      };
      this.#listeners.set(consumerId, ({ messageId }) => {
        if (take(messageId.entryId) && messageIds.push(messageId) === 1) process.nextTick(acknowledge);
        if (++received % permits === 0) grant(permits);
      });
      grant(window);
    };
    const grant = (permits) => this.#writer.write('flow', { consumerId, permits });
    return { receive, grant, close: () => this.#detach('closeConsumer', { consumerId }, consumerId) };
  }

  /** Gives the body of the answer. */
  request(name, body) {
    const requestId = ++this.#lastId;
    this.#writer.write(name, { ...body, requestId });
    return this.#answer(requestId);
  }

  /** Calls `take` with each update of the list of topics that match. */
  watch(namespace, pattern, take) {
    const watcherId = ++this.#lastId;
    this.#listeners.set(watcherId, take);
    return this.request('watchTopicList', { watcherId, namespace, pattern });
  }

  async #detach(name, body, id) {
    await this.request(name, body);
    this.#listeners.delete(id);
  }

  async #answer(id) {
    const body = await new Promise((resolve) => this.#listeners.set(id, resolve));
    this.#listeners.delete(id);
    return body;
  }

  #received({ name, body }) {
    if (name === 'ping') return this.#writer.write('pong', {});
    if (body.error !== undefined || name === 'closeProducer' || name === 'closeConsumer') {
      throw new Error(`The broker sent ${name}: ${body.message ?? 'no reason'}`);
    }
    if (name === 'activeConsumerChange') return;
    this.#listeners.get(body.requestId ?? body.producerId ?? body.consumerId ?? body.watcherId ?? 0)?.(body);
  }
}
