import type { Writable } from 'node:stream';
import { WireWriter } from './codec.js';
import { type BodyOf, bodyTag, type CommandTable, TYPE_TAG } from './command-table.js';

/** A payload this large is cheaper to hand to the socket than to copy. */
const UNCOPIED_PAYLOAD_BYTES = 16 * 1024;
const CHUNK_BYTES = 64 * 1024;

/** Gathers the frames of one turn of the event loop into one write. */
export class FrameWriter<Table extends CommandTable> {
  readonly #table: Table;
  readonly #socket: Writable;
  readonly #flushed: (() => void) | undefined;
  #writer: WireWriter | undefined;
  #corked = false;

  constructor(table: Table, socket: Writable, flushed?: () => void) {
    this.#table = table;
    this.#socket = socket;
    this.#flushed = flushed;
  }

  write<Name extends keyof Table>(name: Name, body: BodyOf<Table, Name>, payload?: Buffer): void {
    if (!this.#corked) {
      this.#corked = true;
      this.#socket.cork();
      process.nextTick(this.flush);
    }
    const [type, codec] = this.#table[name] as Table[string];
    this.#writer ??= new WireWriter();
    const writer = this.#writer;
    const start = writer.len;
    writer.fixed32(0).fixed32(0).uint32(TYPE_TAG).uint32(type).uint32(bodyTag(type)).fork();
    codec.write(body, writer);
    writer.ldelim();
    const commandBytes = writer.len - start - 8;
    const bytes = writer.buf as Buffer;
    bytes.writeUInt32BE(4 + commandBytes + (payload?.length ?? 0), start);
    bytes.writeUInt32BE(commandBytes, start + 4);

    if (payload && payload.length >= UNCOPIED_PAYLOAD_BYTES) {
      this.#handOver();
      if (this.#socket.writable) this.#socket.write(payload);
      return;
    }
    if (payload) writer.raw(payload);
    if (writer.len >= CHUNK_BYTES) this.#handOver();
  }

  readonly flush = (): void => {
    if (!this.#corked) return;
    this.#handOver();
    this.#corked = false;
    this.#socket.uncork();
    this.#flushed?.();
  };

  #handOver(): void {
    const writer = this.#writer;
    this.#writer = undefined;
    if (writer && this.#socket.writable) this.#socket.write(writer.buf.subarray(0, writer.len));
  }
}
