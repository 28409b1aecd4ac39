import { GemingaError } from '../base/errors.js';
import type { Catalog } from './catalog.js';
import {
  CATALOG_FORMAT,
  clusterKey,
  formatKey,
  namespaceCountKey,
  namespaceKey,
  tenantCountKey,
  tenantKey,
} from './records.js';

/** What a standalone Pulsar starts with. */
const INITIAL_NAMESPACES = [
  { tenant: 'public', namespace: 'default' },
  { tenant: 'pulsar', namespace: 'system' },
];

/**
 * Checks the format, and makes this cluster's record if it is missing. As in Pulsar, a standalone broker brings the
 * initial namespaces back at each start, and a cluster makes them once.
 */
export function bootstrapCatalog(catalog: Catalog, cluster: string, isStandalone: boolean): Promise<void> {
  return catalog.transact(async (transaction) => {
    const format = await transaction.get(formatKey);
    if (format === undefined) transaction.put(formatKey, CATALOG_FORMAT);
    else if (format > CATALOG_FORMAT) {
      throw new GemingaError(
        'cannot-start',
        `The stored data has format ${format}, and this release reads up to ${CATALOG_FORMAT}. Use a newer release`,
      );
    }
    if (!(await transaction.get(clusterKey(cluster)))) transaction.put(clusterKey(cluster), {});
    for (const name of isStandalone || format === undefined ? INITIAL_NAMESPACES : []) {
      if (!(await transaction.get(tenantKey(name.tenant)))) {
        transaction.put(tenantKey(name.tenant), { adminRoles: [], allowedClusters: [cluster] });
        // No limit holds these back, and the next creation counts afresh.
        transaction.delete(tenantCountKey);
      }
      if (!(await transaction.get(namespaceKey(name)))) {
        transaction.put(namespaceKey(name), { policies: { replication_clusters: [cluster] } });
        transaction.delete(namespaceCountKey(name.tenant));
      }
    }
  });
}
