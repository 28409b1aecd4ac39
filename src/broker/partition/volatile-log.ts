import type { Log, LogChange } from '../../storage/contract.js';

/** The log of a non-persistent topic: it numbers the entries and keeps nothing. */
export class VolatileLog implements Log {
  end = 0;

  get start(): number {
    return this.end;
  }

  async commit(change: LogChange): Promise<void> {
    this.end += change.entries?.length ?? 0;
  }

  async read(): Promise<Buffer[]> {
    return [];
  }

  async readState(): Promise<Map<string, Buffer>> {
    return new Map();
  }

  async release(): Promise<void> {}
}
