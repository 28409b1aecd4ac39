import type { AccessControl, Need } from '../admission/access-control.js';
import type { Logger } from '../base/logger.js';
import { createPacer } from '../base/pacer.js';
import {
  allNamespacesPrefix,
  namespaceKey,
  settingKey,
  tenantKey,
  tenantsPrefix,
} from '../catalog/records.js';
import type { LiveSettings } from '../settings/live-settings.js';
import type { Broker } from './broker.js';
import { ConsumerSession } from './consumer-session.js';
import type { Producer } from './producer.js';
import type { Topic } from './topic.js';

type Client = Producer | ConsumerSession;

export interface RevocationScope {
  readonly settings: LiveSettings;
  readonly access: AccessControl;
  readonly logger: Logger;
  loadedTopics(): readonly Topic[];
}

function claimOf(client: Client): { holder: { readonly role?: string }; need: Need } {
  return client instanceof ConsumerSession
    ? { holder: client.consumer.options, need: { subscription: client.subscription.name } }
    : { holder: client.options, need: 'produce' };
}

function clientsOf(topic: Topic): Client[] {
  const consumers = [...topic.subscriptions.all()].flatMap((subscription) =>
    [...subscription.engine.consumers].map((consumer) => new ConsumerSession(topic, subscription, consumer)),
  );
  return [...topic.producers.allWithWaiting(), ...consumers];
}

function drop(client: Client): void {
  if (client instanceof ConsumerSession) {
    client.detach();
    client.consumer.link.dropped();
  } else client.drop();
}

/** Drops the producers and consumers that these catalog changes leave without a grant. Call it once settings are fresh. */
export async function dropUnauthorized(
  { settings, access, logger, loadedTopics }: RevocationScope,
  changedKeys: readonly string[],
): Promise<void> {
  if (!settings.current.authorizationEnabled) return;
  const changed = new Set(changedKeys);
  const concernsAll = changed.has(settingKey('superUserRoles'));
  const mayConcern = (key: string): boolean =>
    key.startsWith(tenantsPrefix) || key.startsWith(allNamespacesPrefix);
  if (!concernsAll && !changedKeys.some(mayConcern)) return;
  const pace = createPacer();
  for (const topic of loadedTopics()) {
    const { name } = topic;
    if (!concernsAll && !changed.has(tenantKey(name.tenant)) && !changed.has(namespaceKey(name))) continue;
    for (const client of clientsOf(topic)) {
      const { holder, need } = claimOf(client);
      if (!(await access.allows(holder, need, name)) && client.attached) {
        logger.info({ topic: name.fullName, role: holder.role }, 'Dropped a client that lost its grant');
        drop(client);
      }
      await pace();
    }
  }
}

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
    await broker.admission.access.require(holder, need, client.topic.name);
    return client;
  } catch (error) {
    client.detach();
    throw error;
  }
}
