import { GemingaError } from '../base/errors.js';
import { bytesBetween } from '../engine/entry.js';
import type { BacklogQuota } from '../policy/topic-rules.js';
import type { Topic } from './topic.js';

/** Eviction goes a little under the limit, so that it is not needed again at once. */
const EVICTION_TARGET = 0.9;

interface Excess {
  readonly policy: BacklogQuota['policy'];
  /** The first offset of a backlog that would fit. */
  readonly fitsFrom: number;
}

/** Of the backlog that begins at the offset which `slowestOf` gives. */
async function excesses(topic: Topic, now: number, slowestOf: (topic: Topic) => number): Promise<Excess[]> {
  const { sizeQuota, ageQuota } = topic.rules;
  if ((sizeQuota.limit < 0 && ageQuota.limit <= 0) || !topic.host.settings.current.backlogQuotaCheckEnabled)
    return [];
  const slowest = slowestOf(topic);
  const oldest = await topic.log.entry(Math.max(slowest, topic.log.start));
  if (!oldest) return [];
  const found: Excess[] = [];
  const { end } = topic.log;
  const { bytes } = topic.writer.totals;
  if (sizeQuota.limit >= 0 && bytesBetween(oldest.bytesBefore, bytes) > sizeQuota.limit) {
    const fitsFrom = await topic.log.search(
      (entry) => bytesBetween(entry.bytesBefore, bytes) <= sizeQuota.limit * EVICTION_TARGET,
      end,
    );
    found.push({ policy: sizeQuota.policy, fitsFrom });
  }
  const tooOld = now - ageQuota.limit * 1000;
  if (ageQuota.limit > 0 && oldest.brokerTime < tooOld) {
    found.push({ policy: ageQuota.policy, fitsFrom: await topic.log.offsetAtBrokerTime(tooOld) });
  }
  return found;
}

function slowestSubscription({ subscriptions, log }: Topic): number {
  return subscriptions.durable().reduce((floor, { engine }) => Math.min(floor, engine.cursor.floor), log.end);
}

function evicts({ policy }: Pick<Excess, 'policy'>): boolean {
  return policy === 'consumer_backlog_eviction';
}

function refusalOf(found: readonly Excess[]): GemingaError | undefined {
  const policy = found.find((excess) => !evicts(excess))?.policy;
  if (!policy) return undefined;
  const code = policy === 'producer_exception' ? 'backlog-quota-exceeded' : 'backlog-quota-hold';
  return new GemingaError(code, 'Cannot create producer on topic with backlog quota exceeded');
}

export async function checkRoomForProducer(topic: Topic): Promise<void> {
  const refusal =
    refusalOf(await excesses(topic, Date.now(), slowestSubscription)) ??
    (await topic.keeper.producerRefusal());
  if (refusal) throw refusal;
}

/** Producers are dropped, not paused: a paused socket would also hold back the acks that make room. */
export async function enforceBacklogQuota(topic: Topic, now: number): Promise<void> {
  const found = await excesses(topic, now, slowestSubscription);
  if (refusalOf(found)) topic.producers.dropAll();
  for (const { fitsFrom } of found.filter(evicts))
    for (const subscription of topic.subscriptions.durable()) subscription.skipTo(fitsFrom);
  if (!evicts(topic.rules.sizeQuota) && !evicts(topic.rules.ageQuota)) return;
  const unread = await excesses(topic, now, ({ keeper }) => keeper.heldFrom);
  for (const { fitsFrom } of unread.filter(evicts)) topic.keeper.marks.release(fitsFrom);
}
