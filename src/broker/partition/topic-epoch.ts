import { GemingaError } from '../../base/errors.js';
import type { PartitionWriter } from './writer.js';

const EPOCH_KEY = 'epoch';

/** Counts the exclusive producers that a topic has had, so that one that was replaced cannot come back. */
export class TopicEpoch {
  #current: number | undefined;

  constructor(state: ReadonlyMap<string, Buffer>) {
    const stored = state.get(EPOCH_KEY);
    this.#current = stored && Number(String(stored));
  }

  get current(): number | undefined {
    return this.#current;
  }

  refusalOf(claimed: number | undefined): GemingaError | undefined {
    if (claimed === undefined || claimed >= (this.#current ?? 0)) return undefined;
    return new GemingaError(
      'producer-fenced',
      `Topic epoch has already moved. Current epoch: ${this.#current}, Producer epoch: ${claimed}`,
    );
  }

  /** Resolves once the epoch is stored, after all that earlier producers had sent. */
  async grant(claimed: number | undefined, writer: PartitionWriter): Promise<number> {
    const epoch = claimed ?? (this.#current ?? -1) + 1;
    this.#current = epoch;
    writer.writeState(EPOCH_KEY, Buffer.from(String(epoch)));
    await writer.drained();
    await writer.synced();
    return epoch;
  }
}
