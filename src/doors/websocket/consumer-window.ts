import { GemingaError } from '../../base/errors.js';
import type { AckSet } from '../../broker/api/index.js';
import type { Int64 } from '../../protocol/codec.js';
import type { DeadLetters } from './dead-letters.js';
import { DelayLine } from './delay-line.js';
import { type Delivery, type MessagePlace, toJson } from './delivery.js';
import type { PortableId } from './message-id.js';
import type { Recipient } from './message-stream.js';
import type { PartitionSource } from './partition-source.js';
import type { Peer } from './peer.js';

/** Messages that are out with a client or wait for redelivery. Permits alone would be no bound on them. */
const MAX_UNSETTLED_MESSAGES = 100_000;

export interface WindowOptions {
  /** How many messages may await an answer. Absent in pull mode, where permits decide. */
  readonly size: number | undefined;
  readonly ackTimeoutMs: number;
  readonly nackDelayMs: number;
  readonly deadLetters: DeadLetters | undefined;
}

function keyOf(ledgerId: Int64, entryId: Int64, batchIndex = -1): string {
  return `${ledgerId}:${entryId}:${batchIndex}`;
}

function keyOfPlace({ source, offset, batchIndex }: MessagePlace): string {
  return keyOf(source.ledgerId, offset, batchIndex);
}

/** The ack set that settles a member of a batch, and if cumulative those before it too. */
function ackSetFor({ batchIndex, batchSize }: MessagePlace, cumulative: boolean): AckSet | undefined {
  if (batchIndex < 0) return undefined;
  const bitsBelow = (count: number): bigint => (1n << BigInt(Math.min(Math.max(count, 0), 64))) - 1n;
  return Array.from({ length: Math.ceil(batchSize / 64) }, (_, word) => {
    const index = batchIndex - word * 64;
    const settled = bitsBelow(index + 1) & ~(cumulative ? 0n : bitsBelow(index));
    return BigInt.asIntN(64, bitsBelow(batchSize - word * 64) & ~settled);
  });
}

/** Where an id points, for one that this connection has not delivered. */
async function locate(source: PartitionSource, id: PortableId): Promise<MessagePlace> {
  const { entryId, batchIndex = -1 } = id;
  const offset = Number(entryId);
  const size = await source.session?.batchSizeAt(id);
  const batchSize = size ?? 1;
  const isMember = size !== undefined;
  if (offset < 0 || (isMember && batchIndex >= batchSize))
    throw new GemingaError('invalid-value', 'The topic has no message with this messageId');
  const dispatch = { handedBack: false };
  return { source, offset, offsets: [offset], batchIndex: isMember ? batchIndex : -1, batchSize, dispatch };
}

/** The messages that a consumer has been sent and has not acknowledged. */
export class ConsumerWindow implements Recipient {
  /** Called when the window opens by itself. */
  onRoom: () => void = () => {};
  readonly #peer: Peer;
  readonly #options: WindowOptions;
  readonly #unanswered: DelayLine<MessagePlace>;
  readonly #nacked: DelayLine<MessagePlace>;
  #permits = 0;

  constructor(peer: Peer, options: WindowOptions) {
    this.#peer = peer;
    this.#options = options;
    const redeliver = ({ source, offsets, dispatch }: MessagePlace): void => {
      if (!dispatch.handedBack) source.redeliver(offsets);
      dispatch.handedBack = true;
      this.onRoom();
    };
    this.#unanswered = new DelayLine(options.ackTimeoutMs || Infinity, redeliver);
    this.#nacked = new DelayLine(options.nackDelayMs, redeliver);
  }

  get wantsMessage(): boolean {
    const { size } = this.#options;
    if (this.#unanswered.size + this.#nacked.size >= MAX_UNSETTLED_MESSAGES) return false;
    return size === undefined ? this.#permits > 0 : this.#unanswered.size < size;
  }

  async take(delivery: Delivery): Promise<void> {
    const { deadLetters } = this.#options;
    const { place } = delivery;
    const key = keyOfPlace(place);
    this.#nacked.take(key);
    if (deadLetters?.isDead(delivery)) {
      const { round } = place.source;
      const isStored = await deadLetters.store(delivery);
      if (round !== place.source.round) return;
      if (isStored) {
        this.#unanswered.take(key);
        return place.source.acknowledge(place.offsets, ackSetFor(place, false));
      }
    }
    this.#permits--;
    this.#unanswered.add(key, place);
    this.#peer.deliver(toJson(delivery));
  }

  permit(messages: number): void {
    this.#permits += messages;
  }

  async acknowledge(source: PartitionSource, id: PortableId, cumulative: boolean): Promise<void> {
    const key = keyOf(id.ledgerId, id.entryId, id.batchIndex);
    const place = this.#unanswered.get(key) ?? this.#nacked.get(key) ?? (await locate(source, id));
    source.acknowledge(cumulative ? [place.offset] : place.offsets, ackSetFor(place, cumulative), cumulative);
    this.#unanswered.take(key);
    this.#nacked.take(key);
    if (!cumulative) return;
    const lastIndex = place.batchIndex < 0 ? Infinity : place.batchIndex;
    this.#removeWhere(
      (other) =>
        other.source === source &&
        (other.offset < place.offset || (other.offset === place.offset && other.batchIndex <= lastIndex)),
    );
  }

  /** A message that is not out with this client is on its way again already, or acknowledged. */
  negativeAcknowledge(id: PortableId): void {
    const key = keyOf(id.ledgerId, id.entryId, id.batchIndex);
    const place = this.#unanswered.take(key);
    if (place) this.#nacked.add(key, place);
  }

  rewound(source: PartitionSource): void {
    this.#removeWhere((place) => place.source === source);
  }

  close(): void {
    this.#unanswered.clear();
    this.#nacked.clear();
  }

  #removeWhere(matches: (place: MessagePlace) => boolean): void {
    this.#unanswered.removeWhere(matches);
    this.#nacked.removeWhere(matches);
  }
}
