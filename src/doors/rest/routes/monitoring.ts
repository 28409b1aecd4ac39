import type { NameAudit } from '../../../broker/api/index.js';
import type { RestRequest } from '../rest-request.js';
import type { Route } from '../route.js';
import { StreamedReply } from '../streamed-reply.js';

const STRICT_NAMES_PATH = '/admin/geminga/v1/strict-names';
const DEFAULT_PAGE_TOPICS = 1000;
const MAX_PAGE_TOPICS = 10_000;

function auditPage(
  { broker, caller, query }: RestRequest,
  scope: Pick<NameAudit, 'tenant' | 'namespace'>,
): Promise<unknown> {
  const after = query.text('after');
  return broker.auditNames({
    ...scope,
    after: after === undefined ? undefined : broker.admission.topicName(caller, after),
    limit: query.wholeNumber('limit', { min: 1, max: MAX_PAGE_TOPICS }) ?? DEFAULT_PAGE_TOPICS,
  });
}

export const monitoringRoutes: readonly Route[] = [
  {
    method: 'GET',
    path: '/metrics',
    scope: 'public',
    closedBy: 'authenticateMetricsEndpoint',
    summary: "Get the metrics in Prometheus's text format",
    handle: ({ broker }) => new StreamedReply('text/plain; version=0.0.4; charset=utf-8', broker.scrape()),
  },
  {
    method: 'GET',
    path: '/admin/v2/broker-stats/topics',
    scope: 'broker',
    summary: 'Get the stats of every loaded topic',
    handle: ({ broker }) => new StreamedReply('application/json', broker.loadedTopicsJson()),
  },
  {
    method: 'GET',
    path: STRICT_NAMES_PATH,
    scope: 'broker',
    summary: 'List the topics that strict mode would refuse',
    handle: (request) => auditPage(request, {}),
  },
  {
    method: 'GET',
    path: `${STRICT_NAMES_PATH}/{tenant}`,
    scope: 'tenant',
    summary: "List a tenant's topics that strict mode would refuse",
    handle: (request, { name }) => auditPage(request, { tenant: name }),
  },
  {
    method: 'GET',
    path: `${STRICT_NAMES_PATH}/{tenant}/{namespace}`,
    scope: 'namespace',
    summary: "List a namespace's topics that strict mode would refuse",
    handle: (request, { name }) => auditPage(request, { tenant: name.tenant, namespace: name }),
  },
];
