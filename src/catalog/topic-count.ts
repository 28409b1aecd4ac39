import { GemingaError } from '../base/errors.js';
import type { TopicName } from '../naming/index.js';
import type { CatalogTransaction } from './catalog.js';
import { type TopicRecord, topicCountKey, topicsPrefix } from './records.js';
import { StoredCount } from './stored-count.js';

function topicCount(beside: TopicName): StoredCount<TopicRecord> {
  return new StoredCount(topicCountKey(beside), topicsPrefix(beside), ({ logIds }) => logIds.length);
}

/** Holds a namespace to its limit, where 0 is none. */
export async function countAddedTopics(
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

export function countRemovedTopics(
  transaction: CatalogTransaction,
  name: TopicName,
  removed: number,
): Promise<void> {
  return topicCount(name).remove(transaction, removed);
}
