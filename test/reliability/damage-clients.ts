import * as fs from 'node:fs';
import { join, relative } from 'node:path';
import { crc32c } from '@node-rs/crc32';
import { vi } from 'vitest';
import { nodeFileSystem } from '../../src/storage/disk/file-system.js';
import { systemError } from '../storage/simulated-disk.js';
import { scratchDirectory, testBroker } from '../support/test-broker.js';
import { wireClient } from '../support/wire-client.js';
import { History } from './history.js';

export const IS_SOAK = process.env.SOAK === '1';
const idOf = ({ ledgerId, entryId }) => `${ledgerId}:${entryId}`;

/** The clients of one topic and its subscription, who tell a history all that they see. */
export class JudgedTopic {
  history = new History();
  #reader = this.history.subscription('sub', 'producer');
  #steps = [];

  constructor(name) {
    this.name = name;
  }

  /** A judge with the same past, for a copy of the directory. */
  fork() {
    const copy = new JudgedTopic(this.name);
    for (const step of this.#steps) copy.#record(step);
    return copy;
  }

  async subscribe(client) {
    this.#record((topic) => topic.history.disconnect());
    this.consumer = await client.consumer(this.name);
  }

  async attach(client) {
    await this.subscribe(client);
    this.producer = await client.producer(this.name);
    return this;
  }

  async send(count = 1, size = 100) {
    const sends = Array.from({ length: count }, async () => {
      const payload = this.#record((topic) => topic.history.send('producer', { size }));
      const id = idOf(await this.producer.send(payload));
      this.#record((topic) => topic.history.receipt(payload, id));
    });
    await Promise.allSettled(sends);
    await Promise.all(sends);
  }

  /** Reads until nothing is owed. */
  async read() {
    const messages = [];
    while (this.history.owed() > 0 || this.consumer.inbox.length > 0) {
      const [message] = await this.consumer.receive();
      this.#record((topic) => topic.#reader.deliver(idOf(message.id), message.body));
      messages.push(message);
    }
    return messages;
  }

  async ack(messages) {
    for (const { id } of messages) this.#record((topic) => topic.#reader.ack(idOf(id)));
    await this.consumer.ack(messages);
    for (const { id } of messages) this.#record((topic) => topic.#reader.confirm(idOf(id)));
  }

  /** Reconnects, and demands all that is owed and one new message. */
  async verify(client) {
    await this.attach(client);
    this.history.heal();
    await this.send();
    await this.read();
    return this.history.check();
  }

  #record(step) {
    this.#steps.push(step);
    return step(this);
  }
}

/** Puts faults into the file layer of every broker that the test starts from now on. */
export function injectDiskFaults() {
  const faults = { freeBytes: undefined, writeError: undefined, storedShare: 0 };
  const { openForWriting, freeBytes } = nodeFileSystem;
  vi.spyOn(nodeFileSystem, 'freeBytes').mockImplementation((path) => faults.freeBytes ?? freeBytes(path));
  vi.spyOn(nodeFileSystem, 'openForWriting').mockImplementation(async (path, ...rest) => {
    const file = await openForWriting(path, ...rest);
    const writeSynced = async (bytes, position, ...more) => {
      const code = faults.writeError?.();
      if (!code) return file.writeSynced(bytes, position, ...more);
      await file.writeSynced(bytes.subarray(0, Math.floor(bytes.length * faults.storedShare)), position);
      throw systemError(code);
    };
    return { ...file, writeSynced };
  });
  return faults;
}

/** A value for `writeError`. */
export function failOnce(code) {
  const codes = [code];
  return () => codes.pop();
}

export function copyOf(directory) {
  const copy = scratchDirectory();
  fs.cpSync(directory, copy, { recursive: true });
  return copy;
}

/** Each file's path in the directory, with its length and checksum. */
export function fingerprint(directory) {
  const files = fs.readdirSync(directory, { recursive: true }).map((name) => join(directory, name));
  const entries = files.sort().flatMap((path) => {
    if (!fs.statSync(path).isFile()) return [];
    const bytes = fs.readFileSync(path);
    return [[relative(directory, path), `${bytes.length} ${crc32c(bytes)}`]];
  });
  return Object.fromEntries(entries);
}

/** Three topics with gaps in their acks, over two segments and two runs, as a crash and a clean stop leave them. */
export async function writeDirectories() {
  const faults = injectDiskFaults();
  const stopped = scratchDirectory();
  const topics = ['first', 'second', 'third'].map((name) => new JudgedTopic(name));
  const work = async (client, topic) => {
    await topic.attach(client);
    for (let round = 0; round < 4; round++) await topic.send(3);
    await topic.ack((await topic.read()).filter((_, index) => index % 3 === 0));
  };
  const earlier = await testBroker({ dataDir: stopped });
  for (const topic of topics.slice(0, 2)) await work(await wireClient(earlier), topic);
  await earlier.close();

  const broker = await testBroker({ dataDir: stopped });
  const client = await wireClient(broker);
  await work(client, topics[1]);
  const doomed = await client.producer('unjudged');
  faults.writeError = failOnce('EIO');
  await doomed.send('seals the first segment').catch(() => {});
  const last = await client.producer('last');
  await work(client, topics[2]);
  await last.send('the last group before a crash');
  const crashed = copyOf(stopped);
  await broker.close();
  return { stopped, crashed, topics };
}
