import type { Producer } from '../partition/producer.js';
import type { LoadedPartition } from '../topics/loaded-partitions.js';
import { type MeasuredPartition, measureWithAckRanges } from './backlog.js';
import { clientFields, earliest, flowOf, outflowFields, type Stats, sum } from './figures.js';
import { subscriptionStats } from './subscription-stats.js';
import {
  UNMEASURED_OF_NON_PERSISTENT,
  UNMEASURED_OF_PUBLISHER,
  UNMEASURED_OF_TOPIC,
} from './unmeasured-fields.js';

export interface StatsOptions {
  readonly excludePublishers: boolean;
  readonly excludeConsumers: boolean;
}

function publisherStats({ options, published }: Producer, now: number): Stats {
  const flow = flowOf([published], now);
  return {
    producerName: options.name,
    producerId: Number(options.id),
    accessMode: options.accessMode ?? 'Shared',
    msgRateIn: flow.messageRate,
    msgThroughputIn: flow.byteRate,
    averageMsgSize: flow.averageSize,
    ...clientFields(options),
    ...UNMEASURED_OF_PUBLISHER,
  };
}

/** A reader holds no data back, so only durable subscriptions count. */
function backlogFields({ subscriptions }: MeasuredPartition, now: number): Stats {
  const durable = subscriptions.filter(({ subscription }) => subscription.durable);
  const oldest = earliest(durable.map(({ backlog }) => backlog.firstBrokerTime));
  return {
    backlogSize: durable.reduce((most, { backlog }) => Math.max(most, backlog.bytes), 0),
    oldestBacklogMessageAgeSeconds: oldest === 0 ? -1 : Math.max(Math.floor((now - oldest) / 1000), 0),
    oldestBacklogMessageSubscriptionName:
      oldest === 0
        ? undefined
        : durable.find(({ backlog }) => backlog.firstBrokerTime === oldest)?.subscription.name,
    earliestMsgPublishTimeInBacklogs: earliest(durable.map(({ backlog }) => backlog.firstPublishTime)),
  };
}

function compactionStats({ compaction: { figures } }: LoadedPartition): Stats {
  return {
    lastCompactionRemovedEventCount: figures.removedMessages,
    lastCompactionSucceedTimestamp: figures.succeededAt,
    lastCompactionFailedTimestamp: figures.failedAt,
    lastCompactionDurationTimeInMills: figures.durationMs,
  };
}

/** Of a plain topic or one partition. A new field that is not to be added up needs a rule in merge-stats.ts. */
export async function topicStats(
  topic: LoadedPartition,
  ownerBroker: string,
  options: StatsOptions,
): Promise<Stats> {
  const measured = await measureWithAckRanges(topic);
  const now = Date.now();
  const { isPersistent, rules, producers, transactions } = topic;
  const published = flowOf([topic.published], now);
  const ofDomain = isPersistent ? {} : UNMEASURED_OF_NON_PERSISTENT;
  return {
    msgRateIn: published.messageRate,
    msgThroughputIn: published.byteRate,
    bytesInCounter: published.bytes,
    msgInCounter: published.messages,
    averageMsgSize: published.averageSize,
    ...outflowFields(flowOf([topic.delivered], now)),
    storageSize: measured.stored.bytes,
    ...backlogFields(measured, now),
    publishers: (options.excludePublishers ? [] : producers.all()).map((producer) => ({
      ...publisherStats(producer, now),
      ...ofDomain,
    })),
    subscriptions: Object.fromEntries(
      measured.subscriptions.map((each) => [
        each.subscription.name,
        { ...subscriptionStats(each, now), ...ofDomain, ...(options.excludeConsumers && { consumers: [] }) },
      ]),
    ),
    ownerBroker,
    deduplicationStatus: topic.deduplicates ? 'Enabled' : 'Disabled',
    backlogQuotaLimitSize: isPersistent ? rules.sizeQuota.limit : 0,
    backlogQuotaLimitTime: isPersistent ? rules.ageQuota.limit : 0,
    nonContiguousDeletedMessagesRanges: sum(measured.subscriptions, ({ ackRanges = 0 }) => ackRanges),
    lastPublishTimeStamp: topic.writer.lastWriteTime,
    ongoingTxnCount: transactions.openCount,
    abortedTxnCount: transactions.abortedCount,
    committedTxnCount: transactions.committedCount,
    waitingPublishers: producers.waiting().length,
    topicEpoch: producers.epoch.current,
    compaction: compactionStats(topic),
    ...UNMEASURED_OF_TOPIC,
    ...ofDomain,
  };
}

/** Of a topic that the transaction sends to, or of a subscription on which it acknowledges. */
export function participantStats(
  topic: LoadedPartition,
  id: number,
  subscription: string | undefined,
): Stats {
  const { log, transactions, subscriptions } = topic;
  const position = (offset: number | undefined): string | undefined =>
    offset === undefined ? undefined : `${log.id}:${offset}`;
  if (subscription === undefined)
    return { startPosition: position(transactions.firstOffsetOf(id)), aborted: transactions.isAborted(id) };
  return {
    cumulativeAckPosition: position(
      subscriptions.find(subscription)?.engine.pendingAcks.cumulativeOffsetOf(id),
    ),
  };
}
