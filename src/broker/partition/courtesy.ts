import { setImmediate, setTimeout } from 'node:timers/promises';
import type { Traffic } from '../../engine/traffic.js';
import type { ReadLimit } from '../../storage/contract.js';

const LARGEST_READ: ReadLimit = { maxEntries: 2048, maxBytes: 1024 * 1024 };
/** About as long as the largest read takes to dispatch. */
const LONGEST_SLICE_MS = 4;
const SHORTEST_SLICE_MS = LONGEST_SLICE_MS / 32;
/** A send needs several turns to reach the disk, so a pause lasts that many unless they are long. */
const PAUSE_TURNS = 3;
const LONG_PAUSE_MS = 0.5;
const RECENT_MS = 1000;
/** Short steps are not enough: a sync needs a free core too, so the work leaves most of its own idle. */
const WORK_MS = 1;
const REST_MS = 4;
/** On a topic that takes more messages a second than this, work that rested might never reach the end. */
const MAX_RESTING_INFLOW = 1000;

function isFillingFast(inflow: Traffic): boolean {
  const now = Date.now();
  return now - inflow.lastTime < RECENT_MS && inflow.perSecond(now).messages > MAX_RESTING_INFLOW;
}

/**
 * Work on a topic's old entries goes in small steps while other topics take sends, which must wait for a step to end.
 * The steps grow with the rest of the load, so that a busy broker does not starve them.
 */
export class Courtesy {
  #lastWriter = 0;
  #lastWriteMs = -Infinity;
  /** The last write of any other log than `#lastWriter`. */
  #otherWriteMs = -Infinity;
  #sliceMs = SHORTEST_SLICE_MS;

  noteWrite(logId: number): void {
    if (logId !== this.#lastWriter) this.#otherWriteMs = this.#lastWriteMs;
    this.#lastWriter = logId;
    this.#lastWriteMs = performance.now();
  }

  /** How much to read or write in one step. */
  stepFor(logId: number): ReadLimit {
    const share = this.#sliceFor(logId, performance.now()) / LONGEST_SLICE_MS;
    return {
      maxEntries: Math.ceil(share * LARGEST_READ.maxEntries),
      maxBytes: Math.ceil(2 * Math.min(share, 0.5) * LARGEST_READ.maxBytes),
    };
  }

  /** A long loop awaits the returned function on each turn. */
  pacerFor(logId: number, inflow: Traffic): () => Promise<void> {
    let sliceStart = performance.now();
    let unrestedMs = 0;
    return async (): Promise<void> => {
      const now = performance.now();
      const sliceMs = this.#sliceFor(logId, now);
      if (now - sliceStart < sliceMs) return;
      const workedMs = now - sliceStart;
      for (let turn = 0; turn < PAUSE_TURNS && sliceStart - now < LONG_PAUSE_MS; turn++) {
        await setImmediate();
        sliceStart = performance.now();
      }
      const wantedMs = Math.min(Math.max((sliceStart - now) / 2, SHORTEST_SLICE_MS), LONGEST_SLICE_MS);
      this.#sliceMs += (wantedMs - this.#sliceMs) / 8;
      if (sliceMs === LONGEST_SLICE_MS) return;
      unrestedMs += workedMs;
      if (unrestedMs < WORK_MS) return;
      unrestedMs = 0;
      if (!isFillingFast(inflow)) await setTimeout(REST_MS);
      sliceStart = performance.now();
    };
  }

  #sliceFor(logId: number, now: number): number {
    const neighbourWriteMs = logId === this.#lastWriter ? this.#otherWriteMs : this.#lastWriteMs;
    return now - neighbourWriteMs < RECENT_MS ? this.#sliceMs : LONGEST_SLICE_MS;
  }
}
