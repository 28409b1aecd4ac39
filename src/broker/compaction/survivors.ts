import { type AckSet, decodeAckSet } from '../../engine/ack-set.js';
import type { ClientInfo } from '../../engine/consumer.js';
import { type Entry, EntryFlag } from '../../engine/entry.js';
import type { Survivor } from '../../engine/single-active-dispatcher.js';
import { OpenBatch } from './open-batch.js';

/**
 * These clients hand a removed member to the application as an empty message, and acknowledge a batch only once the
 * application has acknowledged every member. An ack set would hide some, and so keep the batch in the backlog.
 */
const ACKNOWLEDGES_REMOVED_MEMBERS = /^Pulsar[- ](Go|CPP)/;

async function membersLeftIn(entry: Entry, pace: () => Promise<void>): Promise<AckSet | undefined> {
  // Release 0.1.0 set neither flag, so its batches must be opened to tell.
  const mayBeThinned = entry.flags & EntryFlag.thinned || !(entry.flags & EntryFlag.checked);
  if (!mayBeThinned) return undefined;
  const bits = Buffer.alloc(8 * Math.ceil(entry.messageCount / 64));
  let isThinned = false;
  const batch = await OpenBatch.of(entry, pace, ({ fields, batchIndex }) => {
    if (fields.compactedOut) isThinned = true;
    else bits[batchIndex >> 3] = (bits[batchIndex >> 3] as number) | (1 << (batchIndex & 7));
  });
  return batch && isThinned ? decodeAckSet(bits) : undefined;
}

/** Says of each batch which members the client will see, since it acknowledges no others. */
export async function survivorsFor(
  { clientVersion }: ClientInfo,
  entries: readonly Entry[],
  pace: () => Promise<void>,
): Promise<Survivor[]> {
  const needsAckSets = !ACKNOWLEDGES_REMOVED_MEMBERS.test(clientVersion);
  const survivors: Survivor[] = [];
  for (const entry of entries) {
    const isOpened = needsAckSets && entry.flags & EntryFlag.batch;
    survivors.push({ entry, ackSet: isOpened ? await membersLeftIn(entry, pace) : undefined });
    if (isOpened) await pace();
  }
  return survivors;
}
