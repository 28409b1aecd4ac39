import { findTopic, partitionsOf } from '../catalog/topics.js';
import type { Cluster } from '../cluster/cluster.js';
import type { Member } from '../cluster/member.js';
import type { TopicName } from '../naming/index.js';
import type { Broker } from './broker.js';
import { inTurns } from './tasks/in-turns.js';
import { isCoordinatorTopic } from './transactions/transaction-id.js';

/** Has the broker follow the others' changes, give a newcomer its share, and let go of all when its lease is lost. */
export function followMembership(broker: Broker, { lease, ownership, changes }: Cluster): void {
  const { loaded, logger } = broker;
  void changes.follow(broker.catalog);
  lease.on('lost', () => void loaded.unloadAll());
  lease.on('departed', ({ brokerId }) => logger.info({ broker: brokerId }, 'A broker has gone'));
  lease.on('available', (member) => {
    const share = loaded.all().filter(({ name }) => ownership.prefers(name, member));
    logger.info(
      { broker: member.brokerId, topics: share.length },
      'A broker has joined or is back, and takes its share',
    );
    void inTurns(share, (some) => Promise.all(some.map(({ log }) => loaded.unload(log.id, member.id))));
  });
}

/** The other broker that serves this name, which need not exist yet. Undefined if it is this one. */
export async function otherOwnerOf(broker: Broker, name: TopicName): Promise<Member | undefined> {
  if (!broker.cluster) return undefined;
  const [owner] = await broker.cluster.ownership.locate([{ name, logId: await logIdOf(broker, name) }]);
  return owner;
}

async function logIdOf({ catalog, transactions }: Broker, name: TopicName): Promise<number | undefined> {
  if (isCoordinatorTopic(name)) return transactions.logId();
  const found = await findTopic(catalog, name);
  return found && found.kind !== 'partitioned' ? partitionsOf(found)[0]?.logId : undefined;
}
