import type { CatalogRecord, CatalogStore } from '../storage/contract.js';

/** A shorter record is parsed faster than it is looked up. */
const MIN_KEPT_LENGTH = 1024;
const MAX_KEPT_LENGTH = 16 * 1024 * 1024;

interface ParsedRecord {
  readonly stored: CatalogRecord;
  readonly record: unknown;
}

/**
 * Parses a long record once for each version, since one that lists a topic's partitions is read for each of them. The
 * store is asked every time, so a read is never stale. Callers share the result, and must not change it.
 */
export class RecordReader {
  readonly #store: CatalogStore;
  readonly #kept = new Map<string, ParsedRecord>();
  #keptLength = 0;

  constructor(store: CatalogStore) {
    this.#store = store;
  }

  async read(key: string): Promise<ParsedRecord | undefined> {
    const stored = await this.#store.get(key, this.#kept.get(key)?.stored);
    const kept = this.#kept.get(key);
    // A failover of the database may give a lost version to another value.
    if (kept?.stored.version === stored?.version && kept?.stored.value === stored?.value) return kept;
    this.#forget(key);
    if (!stored) return undefined;
    const parsed = { stored, record: JSON.parse(stored.value) };
    if (stored.value.length >= MIN_KEPT_LENGTH) this.#keep(key, parsed);
    return parsed;
  }

  #keep(key: string, parsed: ParsedRecord): void {
    this.#kept.set(key, parsed);
    this.#keptLength += parsed.stored.value.length;
    for (const oldest of this.#kept.keys()) {
      if (this.#keptLength <= MAX_KEPT_LENGTH) return;
      this.#forget(oldest);
    }
  }

  #forget(key: string): void {
    this.#keptLength -= this.#kept.get(key)?.stored.value.length ?? 0;
    this.#kept.delete(key);
  }
}
