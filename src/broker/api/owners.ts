import { findTopic, partitionsOf } from '../../catalog/topics.js';
import type { Member } from '../../cluster/member.js';
import type { TopicName } from '../../naming/index.js';
import type { Broker } from '../broker.js';
import { isCoordinatorTopic } from '../partition/transaction-id.js';

/** The other broker that serves this name, which need not exist yet. Undefined if it is this one. */
export async function otherOwnerOf(broker: Broker, name: TopicName): Promise<Member | undefined> {
  if (!broker.placement.isShared) return undefined;
  const [owner] = await broker.placement.locate([{ name, logId: await logIdOf(broker, name) }]);
  return owner;
}

async function logIdOf({ catalog, transactions }: Broker, name: TopicName): Promise<number | undefined> {
  if (isCoordinatorTopic(name)) return transactions.logId();
  const found = await findTopic(catalog, name);
  return found && found.kind !== 'partitioned' ? partitionsOf(found)[0]?.logId : undefined;
}
