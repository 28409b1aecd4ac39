import { SerialQueue } from '../../base/serial-queue.js';
import type { Catalog, ChangeApplier } from '../../catalog/catalog.js';
import { refreshSettings } from '../../catalog/dynamic-settings.js';
import { settingsPrefix } from '../../catalog/records.js';
import { dropUnauthorized, type RevocationScope } from './revocation.js';
import type { RuleFeed } from './rule-feed.js';

/**
 * Applies catalog changes to the settings, the loaded topics and their clients. Transactions wait for it and topics wait
 * for transactions, so it is given nothing that could load a topic, unload one or call a peer.
 */
export class CatalogFollower implements ChangeApplier {
  readonly #catalog: Catalog;
  readonly #rules: RuleFeed;
  readonly #scope: RevocationScope;
  /** Readings go one at a time, so that an older one never lands after a newer one. */
  readonly #readings = new SerialQueue();

  constructor(catalog: Catalog, rules: RuleFeed, scope: RevocationScope) {
    this.#catalog = catalog;
    this.#rules = rules;
    this.#scope = scope;
  }

  async apply(changedKeys: readonly string[]): Promise<void> {
    if (changedKeys.some((key) => key.startsWith(settingsPrefix)))
      await this.#readings.run(() => refreshSettings(this.#catalog, this.#scope.settings));
    await Promise.all([dropUnauthorized(this.#scope, changedKeys), this.#rules.apply(changedKeys)]);
  }
}
