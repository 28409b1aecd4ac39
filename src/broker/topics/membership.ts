import { inTurns } from '../../base/in-turns.js';
import type { Catalog } from '../../catalog/catalog.js';
import type { Cluster } from '../../cluster/cluster.js';
import type { LoadedPartitions } from './loaded-partitions.js';

/** Has the broker follow the others' changes, give a newcomer its share, and let go of all when its lease is lost. */
export function followMembership(
  loaded: LoadedPartitions,
  catalog: Catalog,
  { lease, ownership, changes }: Cluster,
): void {
  const { logger } = loaded;
  void changes.follow(catalog);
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
