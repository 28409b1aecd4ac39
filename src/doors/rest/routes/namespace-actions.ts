import type { PartitionRef } from '../../../broker/api/index.js';
import type { RestRequest } from '../rest-request.js';
import { type Method, NAMESPACE_PATH, type Route } from '../route.js';
import type { RouteNeed } from '../scopes.js';

/** The route for a whole namespace, and the one for a bundle of it. */
function onTopics(
  method: Method,
  action: string,
  need: RouteNeed,
  summary: string,
  run: (request: RestRequest, partitions: readonly PartitionRef[]) => Promise<unknown>,
): Route[] {
  return [false, true].map((ofBundle) => ({
    method,
    path: `${NAMESPACE_PATH}${ofBundle ? '/{bundle}' : ''}/${action}`,
    scope: 'namespace',
    need,
    summary: `${summary} of a ${ofBundle ? 'bundle' : 'namespace'}`,
    handle: async (request, namespace) => {
      await run(
        request,
        await request.broker.partitionsIn(namespace, ofBundle ? request.segment('bundle') : undefined),
      );
    },
  }));
}

export const namespaceActionRoutes: readonly Route[] = [
  ...onTopics('PUT', 'unload', 'super-user', 'Unload the topics', ({ broker, query }, partitions) => {
    query.refuse('destinationBroker', 'Choosing the broker that takes over');
    return broker.onPartitions(partitions, 'unload', { evenIfDormant: false });
  }),
  ...onTopics(
    'POST',
    'clearBacklog',
    'consume',
    'Clear every backlog on the topics',
    ({ broker }, partitions) => broker.onPartitions(partitions, 'clearBacklog', {}),
  ),
  ...onTopics(
    'POST',
    'clearBacklog/{subscription}',
    'subscription',
    "Clear a subscription's backlog on the topics",
    ({ broker, subscription }, partitions) =>
      broker.onPartitions(partitions, 'clearBacklog', { subscription }),
  ),
  ...onTopics(
    'POST',
    'unsubscribe/{subscription}',
    'subscription',
    'Delete a subscription from the topics',
    ({ broker, subscription }, partitions) => broker.unsubscribeAll(partitions, subscription),
  ),
];
