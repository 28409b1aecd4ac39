import type { Broker } from '../broker.js';
import { type Client, claimOf } from '../topics/revocation.js';

/**
 * For a door, once it has attached a client and before it tells it so. A revocation between admission and the attach
 * finds nobody to drop, so the grant is read again here.
 */
export async function confirmGrant<Attached extends Client>(
  broker: Broker,
  client: Attached,
): Promise<Attached> {
  const { holder, need } = claimOf(client);
  try {
    await broker.admission.access.require(holder, need, client.partition.name);
    return client;
  } catch (error) {
    client.detach();
    throw error;
  }
}
