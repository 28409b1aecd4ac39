import { Bundles } from '../../../broker/api/index.js';
import { NAMESPACE_PATH, type Route, TOPICS_PATH } from '../route.js';

const DOMAIN_OF_MODE = {
  PERSISTENT: 'persistent',
  NON_PERSISTENT: 'non-persistent',
  ALL: undefined,
} as const;

export const topicListRoutes: readonly Route[] = [
  {
    method: 'GET',
    path: `${NAMESPACE_PATH}/topics`,
    scope: 'namespace',
    need: 'lookup',
    summary: 'List the plain topics and partitions of a namespace',
    handle: ({ broker, query }, { name }) =>
      broker.listPartitions({
        namespace: name,
        domain: DOMAIN_OF_MODE[query.choice('mode', ['PERSISTENT', 'NON_PERSISTENT', 'ALL'])],
        includeSystem: query.flag('includeSystemTopic'),
      }),
  },
  {
    method: 'GET',
    path: TOPICS_PATH,
    scope: 'namespace',
    need: 'lookup',
    summary: 'List the plain topics and partitions of one domain',
    handle: ({ broker, query, domain }, { name, record }) =>
      broker.listPartitions({
        isWanted: new Bundles(record).filter(query.text('bundle')),
        namespace: name,
        domain,
        includeSystem: query.flag('includeSystemTopic'),
      }),
  },
  {
    method: 'GET',
    path: `${TOPICS_PATH}/partitioned`,
    scope: 'namespace',
    need: 'lookup',
    summary: 'List the partitioned topics of one domain',
    handle: ({ broker, query, domain }, { name }) =>
      broker.listPartitionedTopics({
        namespace: name,
        domain,
        includeSystem: query.flag('includeSystemTopic'),
      }),
  },
  {
    method: 'GET',
    path: '/admin/v2/non-persistent/{tenant}/{namespace}/{bundle}',
    scope: 'namespace',
    need: 'lookup',
    summary: 'List the non-persistent topics of a bundle',
    handle: (request, { name, record }) =>
      request.broker.listPartitions({
        namespace: name,
        domain: 'non-persistent',
        includeSystem: false,
        isWanted: new Bundles(record).filter(request.segment('bundle')),
      }),
  },
];
