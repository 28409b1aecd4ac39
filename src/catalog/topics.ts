import { GemingaError } from '../base/errors.js';
import {
  baseTopicOf,
  type NamespaceName,
  partitionOf,
  type TopicDomain,
  type TopicName,
  topicNameOf,
} from '../naming/index.js';
import type { CatalogReader, CatalogTransaction } from './catalog.js';
import { changeCompaction } from './compactions.js';
import {
  allTopicsPrefix,
  type SubscriptionSeed,
  type TopicRecord,
  topicCountKey,
  topicKey,
  topicsPrefix,
} from './records.js';
import { StoredCount } from './stored-count.js';

function topicCount(beside: TopicName): StoredCount<TopicRecord> {
  return new StoredCount(topicCountKey(beside), topicsPrefix(beside), ({ logIds }) => logIds.length);
}

/** Holds a namespace to its limit, where 0 is none. */
async function countAddedTopics(
  transaction: CatalogTransaction,
  name: TopicName,
  added: number,
  limit: number,
): Promise<void> {
  if (await topicCount(name).tryToAdd(transaction, added, limit)) return;
  throw new GemingaError(
    'limit-reached',
    `Exceed maximum number of topics in namespace. ${name.namespaceName} takes ${limit}`,
  );
}

function countRemovedTopics(
  transaction: CatalogTransaction,
  name: TopicName,
  removed: number,
): Promise<void> {
  return topicCount(name).remove(transaction, removed);
}

const READS_AT_ONCE = 256;

/** What has a log of its own: a plain topic, or one partition. */
export interface PartitionRef {
  readonly name: TopicName;
  readonly logId: number;
}

/** What a name refers to. */
export interface FoundTopic {
  readonly name: TopicName;
  readonly kind: 'plain' | 'partitioned' | 'partition';
  /** The name that the record is stored under: the parent's, for a partition. */
  readonly recordName: TopicName;
  readonly record: TopicRecord;
}

function ownRecord(name: TopicName, record: TopicRecord): FoundTopic {
  return { name, kind: record.partitions > 0 ? 'partitioned' : 'plain', recordName: name, record };
}

export async function findTopic(catalog: CatalogReader, name: TopicName): Promise<FoundTopic | undefined> {
  if (name.partitionIndex === undefined) {
    const record = await catalog.get(topicKey(name));
    return record && ownRecord(name, record);
  }
  const recordName = baseTopicOf(name);
  const [record, parent] = await Promise.all([
    catalog.get(topicKey(name)),
    catalog.get(topicKey(recordName)),
  ]);
  if (record) return ownRecord(name, record);
  if (!parent || name.partitionIndex >= parent.partitions) return undefined;
  return { name, kind: 'partition', recordName, record: parent };
}

/** Undefined if the log is gone, even where its name has been used again. */
export async function findPartition(
  catalog: CatalogReader,
  { name, logId }: PartitionRef,
): Promise<FoundTopic | undefined> {
  const found = await findTopic(catalog, name);
  return found && found.kind !== 'partitioned' && partitionsOf(found)[0]?.logId === logId ? found : undefined;
}

export function topicNotFound(name: TopicName): GemingaError {
  return new GemingaError('topic-not-found', `Topic ${name.fullName} not found`);
}

/** All partitions of a partitioned topic, and otherwise the one that the name addresses. */
export function partitionsOf({ name, kind, record }: FoundTopic): PartitionRef[] {
  if (kind === 'partitioned')
    return record.logIds.map((logId, index) => ({ name: partitionOf(name, index), logId }));
  return [
    { name, logId: record.logIds[kind === 'partition' ? (name.partitionIndex as number) : 0] as number },
  ];
}

/** Plain and partitioned topics: of one domain of a namespace, of both, or of the whole broker. */
export async function* listTopics(
  catalog: CatalogReader,
  scope: { namespace?: NamespaceName; domain?: TopicDomain; after?: TopicName } = {},
): AsyncGenerator<FoundTopic> {
  const prefix = scope.namespace ? topicsPrefix(scope.namespace, scope.domain) : allTopicsPrefix;
  const afterId = scope.after && topicKey(scope.after).slice(prefix.length);
  for await (const { id, record } of catalog.list(prefix, afterId)) {
    const [, tenant = '', namespace = '', domain = '', localName = ''] = (prefix + id).split('/');
    yield ownRecord(topicNameOf(domain, tenant, namespace, localName), record);
  }
}

/** The indexes N for which a plain topic `name-partition-N` exists. */
export async function plainPartitionIndexes(
  catalog: CatalogReader,
  name: TopicName,
  localName: string,
): Promise<number[]> {
  const indexes: number[] = [];
  for await (const { id } of catalog.list(topicKey(name, `${localName}-partition-`))) {
    if (/^(0|[1-9]\d*)$/.test(id)) indexes.push(Number(id));
  }
  return indexes;
}

async function addLogs(
  transaction: CatalogTransaction,
  name: TopicName,
  from: number,
  to: number,
): Promise<number[]> {
  for (let index = from; index < to; index++) transaction.requireAbsent(topicKey(partitionOf(name, index)));
  const logIds = await transaction.reserveLogIds(Math.max(to - from, 1));
  if (name.domain === 'persistent') transaction.createLogs(logIds);
  return logIds;
}

/** The caller has applied the creation rules, in the same transaction. */
export async function addTopic(
  transaction: CatalogTransaction,
  name: TopicName,
  { partitions, properties }: Pick<TopicRecord, 'partitions' | 'properties'>,
  maxTopics = 0,
): Promise<FoundTopic> {
  await countAddedTopics(transaction, name, partitions || 1, maxTopics);
  const logIds = await addLogs(transaction, name, 0, partitions);
  const record = { partitions, logIds, createdAt: Date.now(), properties };
  transaction.put(topicKey(name), record);
  return ownRecord(name, record);
}

export async function growTopic(
  transaction: CatalogTransaction,
  name: TopicName,
  partitions: number,
  subscriptions: readonly SubscriptionSeed[],
  maxTopics: number,
): Promise<void> {
  const record = await transaction.get(topicKey(name));
  if (!record?.partitions)
    throw new GemingaError('conflict', `Topic ${name.fullName} is not the partitioned topic.`);
  if (partitions === record.partitions) return;
  if (partitions < record.partitions) {
    throw new GemingaError(
      'invalid-value',
      `Desired partitions ${partitions} can't be less than the current partitions ${record.partitions}.`,
    );
  }
  const taken = (await plainPartitionIndexes(transaction, name, name.localName)).find(
    (index) => index < partitions,
  );
  if (taken !== undefined) {
    throw new GemingaError(
      'conflict',
      `Topic ${name.fullName} cannot grow to ${partitions} partitions: the plain topic ${partitionOf(name, taken).fullName} exists`,
    );
  }
  await countAddedTopics(transaction, name, partitions - record.partitions, maxTopics);
  transaction.put(topicKey(name), {
    ...record,
    partitions,
    logIds: [...record.logIds, ...(await addLogs(transaction, name, record.partitions, partitions))],
    growths: [...(record.growths ?? []), { firstPartition: record.partitions, subscriptions }],
  });
}

/**
 * Returns the log ids that went with it. A partition exists as long as its parent does, so removing one gives it a
 * new, empty log.
 */
export async function removeTopic(transaction: CatalogTransaction, name: TopicName): Promise<number[]> {
  const topic = await findTopic(transaction, name);
  if (!topic) throw topicNotFound(name);
  const logIds = partitionsOf(topic).map(({ logId }) => logId);
  if (name.domain === 'persistent') transaction.dropLogs(logIds);
  for (let first = 0; first < logIds.length; first += READS_AT_ONCE) {
    const some = logIds.slice(first, first + READS_AT_ONCE);
    await Promise.all(some.map((logId) => changeCompaction(transaction, logId, () => ({}))));
  }
  if (topic.kind === 'partition') {
    const [fresh] = await addLogs(transaction, name, 0, 0);
    const replaced = topic.record.logIds.with(name.partitionIndex as number, fresh as number);
    transaction.put(topicKey(topic.recordName), { ...topic.record, logIds: replaced });
  } else {
    transaction.delete(topicKey(name));
    await countRemovedTopics(transaction, name, logIds.length);
  }
  return logIds;
}
