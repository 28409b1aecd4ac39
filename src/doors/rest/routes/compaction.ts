import { findOnePartition, requirePersistent } from '../../../broker/api/index.js';
import { type Route, TOPIC_PATH } from '../route.js';

export const compactionRoutes: readonly Route[] = [
  {
    method: 'PUT',
    path: `${TOPIC_PATH}/compaction`,
    scope: 'topic',
    summary: 'Start compacting a topic, or each of its partitions',
    handle: async ({ broker }, topic) => {
      requirePersistent(topic, 'Compaction');
      await broker.onEach(topic, 'compact', {});
    },
  },
  {
    method: 'GET',
    path: `${TOPIC_PATH}/compaction`,
    scope: 'topic',
    summary: "Get the status of a topic's last compaction",
    handle: ({ broker }, topic) => {
      requirePersistent(topic, 'Compaction');
      return broker.compactionStatus(findOnePartition(topic, 'ask for one of its partitions'));
    },
  },
];
