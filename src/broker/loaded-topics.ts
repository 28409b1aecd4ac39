import { ByteBudget } from '../base/byte-budget.js';
import { GemingaError, hasCode, messageOf } from '../base/errors.js';
import type { Logger } from '../base/logger.js';
import { createSharedTurn } from '../base/shared-turn.js';
import { Tally } from '../base/tally.js';
import type { Catalog } from '../catalog/catalog.js';
import { namespaceKey } from '../catalog/records.js';
import { findPartition, type Partition } from '../catalog/topics.js';
import type { Cluster } from '../cluster/cluster.js';
import { effectiveRules } from '../policy/effective-rules.js';
import type { LiveSettings } from '../settings/live-settings.js';
import type { Log, Storage } from '../storage/contract.js';
import { BrokerLimits } from './broker-limits.js';
import { CompactionStore } from './compaction/compaction-store.js';
import { Courtesy } from './courtesy.js';
import { RuleFeed, type RuleListener } from './following/rule-feed.js';
import { UnreadBudget } from './keeping/unread-budget.js';
import { Topic, type TopicHost } from './topic.js';
import { VolatileLog } from './volatile-log.js';
import { type Wait, Watchdog } from './watchdog.js';

const MEBIBYTE = 1024 * 1024;
const DEFAULT_PUBLISH_BUFFER_MB = 64;
const READ_BUDGET_BYTES = 32 * MEBIBYTE;
/** Beyond this many topics without clients, those unused for longest are unloaded early. */
const MAX_IDLE_TOPICS = 1000;
const MIN_LOADS_PER_SWEEP = 250;

interface Slot {
  readonly rules: RuleListener;
  readonly opening: Promise<Topic>;
  topic?: Topic;
  /** Operations under way, which keep it from being unloaded as idle. */
  users: number;
}

/** Loads a topic on first use, and unloads it. Keyed by log id, so a name that is deleted and reused is no hazard. */
export class LoadedTopics implements TopicHost {
  readonly settings: LiveSettings;
  readonly logger: Logger;
  readonly publishBudget: ByteBudget;
  readonly readBudget = new ByteBudget(READ_BUDGET_BYTES);
  readonly limits: BrokerLimits;
  readonly courtesy = new Courtesy();
  readonly compactions: CompactionStore;
  readonly ruleFeed: RuleFeed;
  readonly unreadBudget: UnreadBudget;
  readonly watchdog: Watchdog;
  readonly endOfTurn = createSharedTurn();
  readonly #startedAt = Date.now();
  readonly #storage: Storage;
  readonly #cluster: Cluster | undefined;
  readonly #catalog: Catalog;
  readonly #slots = new Map<number, Slot>();
  readonly #unloading = new Map<number, Promise<void>>();
  /** How many deletes are turning users away from each log. */
  readonly #fenced = new Tally<number>();
  #loadsUntilSweep = MAX_IDLE_TOPICS;
  #closed = false;

  constructor(
    storage: Storage,
    catalog: Catalog,
    settings: LiveSettings,
    logger: Logger,
    cluster: Cluster | undefined,
  ) {
    this.#cluster = cluster;
    this.#storage = storage;
    this.#catalog = catalog;
    this.compactions = new CompactionStore(storage, catalog);
    this.limits = new BrokerLimits(settings);
    this.ruleFeed = new RuleFeed(catalog, settings);
    this.unreadBudget = new UnreadBudget(storage, settings, logger);
    this.watchdog = new Watchdog(() => this.#waitsForStorage(), logger);
    this.settings = settings;
    this.logger = logger;
    const bufferMegabytes = settings.current.maxMessagePublishBufferSizeInMB;
    this.publishBudget = new ByteBudget(
      (bufferMegabytes > 0 ? bufferMegabytes : DEFAULT_PUBLISH_BUFFER_MB) * MEBIBYTE,
    );
  }

  get undisturbedSince(): number {
    return this.#cluster?.lease.lastUpheaval ?? this.#startedAt;
  }

  get mayRemoveUnneeded(): boolean {
    return this.#storage.isVerified !== false;
  }

  /** Never loads. */
  find(logId: number): Topic | undefined {
    return this.#slots.get(logId)?.topic;
  }

  all(): Topic[] {
    return [...this.#slots.values()].flatMap(({ topic }) => topic ?? []);
  }

  /** Runs an operation on the topic, loading it first if need be. Another broker's topic is a `NotOwnerError`. */
  use<Result>(partition: Partition, operation: (topic: Topic) => Result | Promise<Result>): Promise<Result> {
    return this.visit(partition, (topic) => {
      topic.touch();
      return operation(topic);
    });
  }

  /** Like `use`, but leaves the topic looking idle. */
  async visit<Result>(
    partition: Partition,
    operation: (topic: Topic) => Result | Promise<Result>,
  ): Promise<Result> {
    if (this.#fenced.of(partition.logId) > 0) throw beingDeleted(partition);
    const slot = this.#slots.get(partition.logId) ?? this.#load(partition);
    slot.users++;
    try {
      const topic = await slot.opening;
      topic.checkOpen();
      if (this.#fenced.of(partition.logId) > 0) throw beingDeleted(partition);
      return await operation(topic);
    } finally {
      slot.users--;
    }
  }

  /** Turns new users of these logs away while `action` runs. */
  async whileFenced<Result>(logIds: readonly number[], action: () => Promise<Result>): Promise<Result> {
    for (const logId of logIds) this.#fenced.add(logId);
    try {
      return await action();
    } finally {
      for (const logId of logIds) this.#fenced.remove(logId);
    }
  }

  /** In a cluster it also gives up the claim on the log, to `heirId` or to nobody. */
  unload(logId: number, heirId?: number): Promise<void> {
    const slot = this.#slots.get(logId);
    this.#slots.delete(logId);
    if (slot) this.ruleFeed.forget(slot.rules);
    const close = (topic: Topic): Promise<void> => this.watchdog.during('a topic to unload', topic.close());
    const closing = slot?.topic ? close(slot.topic) : slot?.opening.then(close, () => {});
    const closed = closing?.catch((error) =>
      this.logger.warn({ logId, reason: messageOf(error) }, 'A topic did not close cleanly'),
    );
    const unloading = Promise.all([this.#unloading.get(logId), closed])
      // Leaving the cluster gives up every claim at once.
      .then(() => (this.#closed ? undefined : this.#cluster?.ownership.release(logId, heirId)))
      .finally(() => this.#unloading.get(logId) === unloading && this.#unloading.delete(logId));
    this.#unloading.set(logId, unloading);
    return unloading;
  }

  async unloadAll(): Promise<void> {
    for (const logId of [...this.#slots.keys()]) void this.unload(logId);
    await Promise.all(this.#unloading.values());
  }

  async unloadIfIdle(topic: Topic, unusedSince: number): Promise<void> {
    const slot = this.#slots.get(topic.log.id);
    if (slot && idleTopicOf(slot) === topic && topic.lastUsed <= unusedSince) await this.unload(topic.log.id);
  }

  failed(topic: Topic): void {
    void this.unload(topic.log.id);
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.unloadAll();
  }

  *#waitsForStorage(): Generator<Wait> {
    yield { what: 'a change to the catalog', since: this.#catalog.busySince };
    for (const { topic } of this.#slots.values())
      yield { what: 'a write to a topic', since: topic?.writer.committingSince };
  }

  #load(partition: Partition): Slot {
    if (this.#closed) throw new GemingaError('unavailable', 'The broker is shutting down');
    if (--this.#loadsUntilSweep === 0) this.#unloadSurplus();
    const rules = this.ruleFeed.listen(partition.name);
    const slot: Slot = { rules, opening: this.#open(partition, rules), users: 0 };
    this.#slots.set(partition.logId, slot);
    slot.opening.then(
      (topic) => {
        slot.topic = topic;
      },
      () => {
        this.ruleFeed.forget(rules);
        if (this.#slots.get(partition.logId) === slot) this.#slots.delete(partition.logId);
      },
    );
    return slot;
  }

  #unloadSurplus(): void {
    const idle = [...this.#slots.values()].flatMap((slot) => idleTopicOf(slot) ?? []);
    idle.sort((a, b) => b.lastUsed - a.lastUsed);
    for (const { log } of idle.slice(MAX_IDLE_TOPICS)) void this.unload(log.id);
    // A sweep looks at every topic, so the more there are, the rarer it is.
    this.#loadsUntilSweep = Math.max(MIN_LOADS_PER_SWEEP, this.#slots.size >> 3);
  }

  /** The slot exists before the record is read, so a delete either shows here or finds the slot and unloads it. */
  async #open(partition: Partition, listener: RuleListener): Promise<Topic> {
    await this.#unloading.get(partition.logId);
    await this.#cluster?.ownership.acquire(partition);
    return this.watchdog.during('a topic to load', this.#openOwned(partition, listener));
  }

  async #openOwned(partition: Partition, listener: RuleListener): Promise<Topic> {
    const { name, logId } = partition;
    const opening: Promise<Log> =
      name.domain === 'persistent' ? this.#storage.openLog(logId) : Promise.resolve(new VolatileLog());
    let topic: Topic | undefined;
    try {
      const [log, found, namespace] = await Promise.all([
        opening,
        findPartition(this.#catalog, partition),
        this.#catalog.get(namespaceKey(name)),
      ]);
      if (!found) throw new GemingaError('not-found', `Log ${logId} belongs to no topic`);
      const { record, recordName } = found;
      const rules = effectiveRules(this.settings.current, namespace?.policies ?? {}, record.policies);
      const seeds = record.growths?.findLast(
        ({ firstPartition }) => firstPartition <= (name.partitionIndex ?? -1),
      );
      topic = await Topic.open(partition, log, seeds?.subscriptions ?? [], rules, this);
      await this.ruleFeed.connect(listener, { recordName, setRules: topic.setRules.bind(topic) });
      return topic;
    } catch (error) {
      await (topic?.close() ?? opening.then((log) => log.release())).catch(() => {});
      if (hasCode(error, 'not-found')) {
        await this.#cluster?.ownership.release(logId);
        throw beingDeleted(partition);
      }
      if (!hasCode(error, 'unavailable', 'too-many-requests'))
        this.logger.error({ topic: name.fullName, reason: messageOf(error) }, 'Cannot load a topic');
      throw error;
    }
  }
}

function idleTopicOf({ topic, users }: Slot): Topic | undefined {
  return users === 0 && topic?.clientCount === 0 && losesNothingByUnload(topic) ? topic : undefined;
}

/** A compaction under way, and the place of a reader that is reconnecting after a seek, live only in memory. */
function losesNothingByUnload({ compaction, subscriptions }: Topic): boolean {
  return compaction.status.status !== 'RUNNING' && [...subscriptions.all()].every(({ durable }) => durable);
}

function beingDeleted({ name }: Partition): GemingaError {
  return new GemingaError('unavailable', `Topic ${name.fullName} is being deleted. Try again`);
}
