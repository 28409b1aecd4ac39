import { GemingaError } from '../base/errors.js';
import type { TopicName } from '../naming/index.js';
import type { CatalogTransaction } from './catalog.js';
import { topicCountKey, topicsPrefix } from './records.js';

async function countTopics(transaction: CatalogTransaction, beside: TopicName): Promise<number> {
  let count = 0;
  for await (const { record } of transaction.list(topicsPrefix(beside))) count += record.logIds.length;
  return count;
}

/** Holds a namespace to its limit, where 0 is none. The stored count spares each creation a list of all the others. */
export async function countAddedTopics(
  transaction: CatalogTransaction,
  name: TopicName,
  added: number,
  limit: number,
): Promise<void> {
  const key = topicCountKey(name);
  const stored = await transaction.get(key);
  if (limit <= 0) {
    if (stored !== undefined) transaction.delete(key);
    return;
  }
  // A broker of an earlier release deletes topics without counting, so a refusal does not rest on the stored count.
  const fits = stored !== undefined && stored + added <= limit;
  const count = added + (fits ? stored : await countTopics(transaction, name));
  if (count > limit) {
    throw new GemingaError(
      'limit-reached',
      `Exceed maximum number of topics in namespace. ${name.namespaceName} takes ${limit}`,
    );
  }
  transaction.put(key, count);
}

export async function countRemovedTopics(
  transaction: CatalogTransaction,
  name: TopicName,
  removed: number,
): Promise<void> {
  const key = topicCountKey(name);
  const stored = await transaction.get(key);
  if (stored === undefined) return;
  if (stored > removed) transaction.put(key, stored - removed);
  else transaction.delete(key);
}
