import { GemingaError, messageOf } from '../../base/errors.js';
import type { Key } from '../../catalog/records.js';
import type { Broker } from '../broker.js';

/** When a health check last wrote. */
const healthKey: Key<number> = 'health';

/** Throws `unavailable` if the broker cannot serve. It waits for nothing. */
export function checkServing({ cluster }: Broker): void {
  cluster?.lease.require();
}

/** Makes a synced write to the catalog and reads it back. Any failure is `unavailable`. */
export async function checkStorage(broker: Broker): Promise<void> {
  const { catalog } = broker;
  checkServing(broker);
  try {
    await catalog.transact(async (transaction) => transaction.put(healthKey, Date.now()));
    if ((await catalog.get(healthKey)) === undefined) throw new Error('a write could not be read back');
  } catch (cause) {
    throw new GemingaError('unavailable', `Storage is unhealthy: ${messageOf(cause)}`, { cause });
  }
}
