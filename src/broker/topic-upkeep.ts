import { enforceBacklogQuota } from './backlog-quota.js';
import { READER_GRACE_MS } from './keeping/read-marks.js';
import type { Topic } from './topic.js';
import type { TopicSubscription } from './topic-subscription.js';
import { COORDINATOR_TOPIC } from './transactions/transaction-id.js';

const MINUTE_MS = 60_000;

/** Neither a TTL nor subscription expiry touches these. */
function isSystemCursor({ host }: Topic, { name, isInternal }: TopicSubscription): boolean {
  const names = host.settings.current.additionalSystemCursorNames;
  return isInternal || (names !== '' && names.split(',').some((each) => each.trim() === name));
}

async function expireMessages(topic: Topic, now: number): Promise<void> {
  const { messageTtlSeconds } = topic.rules;
  if (messageTtlSeconds <= 0 || topic.host.settings.current.messageExpiryCheckIntervalInMinutes === 0) return;
  const firstFresh = await topic.log.offsetAtBrokerTime(now - messageTtlSeconds * 1000);
  for (const subscription of topic.subscriptions.durable())
    if (!isSystemCursor(topic, subscription)) subscription.expireTo(firstFresh);
  if (topic.keeper.heldFrom < firstFresh) topic.keeper.marks.release(firstFresh);
}

async function expireSubscriptions(topic: Topic, now: number): Promise<void> {
  const isOn = topic.host.settings.current.subscriptionExpiryCheckIntervalInMinutes > 0;
  for (const subscription of [...topic.subscriptions.all()]) {
    if (subscription.durable && (!isOn || isSystemCursor(topic, subscription))) continue;
    const limitMs = subscription.durable
      ? topic.rules.subscriptionExpirationMinutes * MINUTE_MS
      : READER_GRACE_MS;
    const idleMs = now - Math.max(subscription.lastActive, topic.host.undisturbedSince);
    if (limitMs <= 0 || idleMs <= limitMs || subscription.engine.consumers.size > 0) continue;
    await topic.subscriptions.delete(subscription);
    if (subscription.durable) {
      topic.host.logger.info(
        { topic: topic.name.fullName, subscription: subscription.name },
        'Deleted an expired subscription',
      );
    }
  }
}

/** All that a topic's policies ask to be done from time to time. */
export async function tendTopic(topic: Topic, now: number): Promise<void> {
  await expireSubscriptions(topic, now);
  await expireMessages(topic, now);
  await enforceBacklogQuota(topic, now);
  await topic.producers.forgetStale(now);
  await topic.compaction.startIfOverThreshold();
  await topic.keeper.trim(now);
}

export function isInactive(topic: Topic, createdAt: number, now: number): boolean {
  const { inactiveDeletion, retention } = topic.rules;
  if (!inactiveDeletion.enabled || topic.clientCount > 0 || retention.minutes < 0) return false;
  if (!topic.host.mayRemoveUnneeded) return false;
  if (topic.transactions.openCount > 0 || topic.name.fullName.startsWith(COORDINATOR_TOPIC)) return false;
  const lastActive = Math.max(
    topic.lastActive,
    topic.writer.lastWriteTime,
    createdAt,
    topic.host.undisturbedSince,
  );
  if (now - lastActive <= Math.max(inactiveDeletion.afterSeconds * 1000, retention.minutes * MINUTE_MS))
    return false;
  if (!inactiveDeletion.takesUnread && Math.max(topic.keeper.heldFrom, topic.log.start) < topic.log.end)
    return false;
  if (inactiveDeletion.mode === 'delete_when_no_subscriptions') return topic.subscriptions.size === 0;
  return [...topic.subscriptions.all()].every(({ backlog }) => backlog === 0);
}
