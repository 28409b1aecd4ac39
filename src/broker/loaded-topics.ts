import { ByteBudget } from '../base/byte-budget.js';
import { GemingaError, hasCode, messageOf } from '../base/errors.js';
import type { Logger } from '../base/logger.js';
import { createPacer } from '../base/pacer.js';
import { SerialQueue } from '../base/serial-queue.js';
import { createSharedTurn } from '../base/shared-turn.js';
import type { Catalog } from '../catalog/catalog.js';
import {
  allNamespacesPrefix,
  allTopicsPrefix,
  type Key,
  namespaceKey,
  settingsPrefix,
  type TopicRecord,
} from '../catalog/records.js';
import { readRules } from '../catalog/rules.js';
import { findTopic, type Partition } from '../catalog/topics.js';
import type { Cluster } from '../cluster/cluster.js';
import type { LiveSettings } from '../settings/live-settings.js';
import type { Storage } from '../storage/contract.js';
import { BrokerLimits } from './broker-limits.js';
import { CompactionStore } from './compaction/compaction-store.js';
import { Courtesy } from './courtesy.js';
import { Topic, type TopicHost } from './topic.js';
import { VolatileLog } from './volatile-log.js';

const MEBIBYTE = 1024 * 1024;
const DEFAULT_PUBLISH_BUFFER_MB = 64;
const READ_BUDGET_BYTES = 32 * MEBIBYTE;
/** Beyond this many topics without clients, those unused for longest are unloaded early. */
const MAX_IDLE_TOPICS = 1000;
const MIN_LOADS_PER_SWEEP = 250;

interface Slot {
  readonly partition: Partition;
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
  readonly endOfTurn = createSharedTurn();
  readonly #startedAt = Date.now();
  readonly #storage: Storage;
  readonly #cluster: Cluster | undefined;
  readonly #catalog: Catalog;
  readonly #slots = new Map<number, Slot>();
  readonly #unloading = new Map<number, Promise<void>>();
  readonly #fenced = new Set<number>();
  readonly #refreshes = new SerialQueue();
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
    if (this.#fenced.has(partition.logId)) throw beingDeleted(partition);
    const slot = this.#slots.get(partition.logId) ?? this.#load(partition);
    slot.users++;
    try {
      const topic = await slot.opening;
      topic.checkOpen();
      if (this.#fenced.has(partition.logId)) throw beingDeleted(partition);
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
      for (const logId of logIds) this.#fenced.delete(logId);
    }
  }

  /** In a cluster it also gives up the claim on the log, to `heirId` or to nobody. */
  unload(logId: number, heirId?: number): Promise<void> {
    const slot = this.#slots.get(logId);
    this.#slots.delete(logId);
    const closing =
      slot?.topic?.close() ??
      slot?.opening.then(
        (topic) => topic.close(),
        () => {},
      );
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

  /** Gives new rules to the topics that these catalog changes concern, one change after another. */
  refreshRules(changedKeys: readonly string[]): Promise<void> {
    return this.#refreshes.run(async () => {
      const pace = createPacer();
      for (const { opening, partition } of await this.#slotsConcerned(changedKeys)) {
        const topic = await opening.catch(() => undefined);
        const found = await findTopic(this.#catalog, partition.name);
        if (found)
          topic?.setRules(await readRules(this.#catalog, this.settings.current, found.name, found.record));
        await pace();
      }
    });
  }

  failed(topic: Topic): void {
    void this.unload(topic.log.id);
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.unloadAll();
  }

  async #slotsConcerned(changedKeys: readonly string[]): Promise<Slot[]> {
    if (changedKeys.some((key) => key.startsWith(settingsPrefix))) return [...this.#slots.values()];
    const slots: Slot[] = [];
    for (const key of changedKeys) {
      if (key.startsWith(allNamespacesPrefix)) {
        for (const slot of this.#slots.values())
          if (namespaceKey(slot.partition.name) === key) slots.push(slot);
      } else if (key.startsWith(allTopicsPrefix)) {
        const record = await this.#catalog.get(key as Key<TopicRecord>);
        slots.push(...(record?.logIds ?? []).flatMap((logId) => this.#slots.get(logId) ?? []));
      }
    }
    return slots;
  }

  #load(partition: Partition): Slot {
    if (this.#closed) throw new GemingaError('unavailable', 'The broker is shutting down');
    if (--this.#loadsUntilSweep === 0) this.#unloadSurplus();
    const slot: Slot = { partition, opening: this.#open(partition), users: 0 };
    this.#slots.set(partition.logId, slot);
    slot.opening.then(
      (topic) => {
        slot.topic = topic;
      },
      () => this.#slots.get(partition.logId) === slot && this.#slots.delete(partition.logId),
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
  async #open(partition: Partition): Promise<Topic> {
    const { name, logId } = partition;
    await this.#unloading.get(logId);
    await this.#cluster?.ownership.acquire(partition);
    const record = (await findTopic(this.#catalog, name))?.record;
    if (!record?.logIds.includes(logId)) {
      await this.#cluster?.ownership.release(logId);
      throw beingDeleted(partition);
    }
    const rules = await readRules(this.#catalog, this.settings.current, name, record);
    const seeds = record.growths?.findLast(
      ({ firstPartition }) => firstPartition <= (name.partitionIndex ?? -1),
    );
    try {
      const log = name.domain === 'persistent' ? await this.#storage.openLog(logId) : new VolatileLog();
      return await Topic.open(partition, log, seeds?.subscriptions ?? [], rules, this);
    } catch (error) {
      if (hasCode(error, 'not-found')) throw beingDeleted(partition);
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
