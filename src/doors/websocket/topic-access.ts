import { setTimeout as sleep } from 'node:timers/promises';
import type { TopicAddress, WhenMissing } from '../../admission/admission.js';
import type { Caller } from '../../admission/name-monitor.js';
import { GemingaError, hasCode } from '../../base/errors.js';
import {
  type BrokerApi,
  type ClientInfo,
  type FoundTopic,
  type Member,
  NotOwnerError,
  type PartitionRef,
  singlePartitionOf,
} from '../../broker/api/index.js';
import { parseTopicName, type TopicName } from '../../naming/index.js';
import { type Attachment, OwnerAwayError, type PartitionHost } from './attachments.js';
import { localHost } from './local-host.js';
import { invalidQuery } from './query.js';

const FIRST_RETRY_MS = 10;
const LONGEST_RETRY_MS = 1000;
/** A dead owner is gone within one. */
const LEASES_OF_PATIENCE = 2;

export type RemoteHostFinder = (owner: Member, caller: Caller) => Promise<PartitionHost>;

/** What a session wants a topic for. */
export type Purpose = 'produce' | { readonly subscription: string };

/** Whether trying again may help. */
export function isPassing(error: unknown): boolean {
  return hasCode(error, 'unavailable', 'storage-failed', 'too-many-requests', 'backlog-quota-hold');
}

/** A session's only way to topics. Every admission call of the door is here. */
export class TopicAccess {
  readonly broker: BrokerApi;
  readonly caller: Caller;
  /** Aborts when the session ends. */
  readonly signal: AbortSignal;
  /** Set once the session is open, to close it. Until then a refusal answers the upgrade. */
  onForbidden: ((error: unknown) => void) | undefined;
  readonly #hostAt: RemoteHostFinder | undefined;

  constructor(broker: BrokerApi, caller: Caller, signal: AbortSignal, hostAt: RemoteHostFinder | undefined) {
    this.#hostAt = hostAt;
    this.broker = broker;
    this.caller = caller;
    this.signal = signal;
  }

  clientInfo(name: string): ClientInfo {
    const { address, clientVersion, role } = this.caller;
    return { name, address, clientVersion, role, connectedSince: Date.now(), metadata: {} };
  }

  name(address: TopicAddress): TopicName {
    return this.broker.admission.topicName(this.caller, address);
  }

  find(purpose: Purpose, name: TopicName, whenMissing: WhenMissing): Promise<FoundTopic> {
    this.#checkOpen();
    return this.#closeIfForbidden(
      this.broker.admission.topic(this.caller, name.fullName, purpose, whenMissing),
    );
  }

  /** For a topic that is opened only later. */
  authorize(purpose: Purpose, name: TopicName): Promise<void> {
    return this.broker.admission.access.require(this.caller, purpose, name);
  }

  async findIfPresent(purpose: Purpose, name: TopicName): Promise<FoundTopic | undefined> {
    try {
      return await this.find(purpose, name, 'refuse');
    } catch (error) {
      if (hasCode(error, 'topic-not-found')) return undefined;
      throw error;
    }
  }

  /** The plain topics and partitions that match a pattern, which is spelled like a topic's name. */
  async matching(pattern: TopicName): Promise<TopicName[]> {
    const { name } = await this.broker.admission.namespace(this.caller, pattern.namespaceName, 'lookup');
    const { topics, filtered } = await this.broker.listMatchingTopics(name, pattern.domain, pattern.fullName);
    if (filtered) return topics.map(parseTopicName);
    const { subscriptionPatternMaxLength } = this.broker.settings.current;
    throw invalidQuery(
      `topicsPattern must be a regular expression without back-references or look-around, and its full name ` +
        `has at most ${subscriptionPatternMaxLength} characters (subscriptionPatternMaxLength)`,
    );
  }

  /** Attaches a producer or consumer to a plain topic or a partition, unless the session ends meanwhile. */
  async attach<Client extends Attachment>(
    purpose: Purpose,
    name: TopicName,
    whenMissing: WhenMissing,
    add: (host: PartitionHost, partition: PartitionRef) => Promise<Client>,
  ): Promise<Client> {
    const topic = await this.find(purpose, name, whenMissing);
    const partition = singlePartitionOf(topic);
    const client = await this.#closeIfForbidden(
      add(localHost(this.broker, topic), partition).catch(async (error) => {
        if (!(error instanceof NotOwnerError && this.#hostAt)) throw error;
        const host = await this.#hostAt(error.owner, this.caller);
        this.#checkOpen();
        return add(host, partition);
      }),
    );
    if (this.signal.aborted) client.detach();
    this.#checkOpen();
    return client;
  }

  /** For a first attach, whose failure refuses the client: it waits for a partition that is between two brokers. */
  whileMoving<Result>(attempt: () => Promise<Result>): Promise<Result> {
    const giveUpAt = performance.now() + this.broker.placement.leaseMs * LEASES_OF_PATIENCE;
    return this.retry(attempt, (error) => error instanceof OwnerAwayError && performance.now() < giveUpAt);
  }

  /** Runs `task` after catalog changes that pass the test, never twice at once. It must not reject. */
  follow(concerns: (key: string) => boolean, task: () => Promise<void>): void {
    let running = false;
    let due = false;
    const run = async (): Promise<void> => {
      due = true;
      if (running) return;
      running = true;
      while (due && !this.signal.aborted) {
        due = false;
        await task();
      }
      running = false;
    };
    this.onEnd(this.broker.watchCatalog((keys) => void (keys.some(concerns) && run())));
    // For a change that came between the first look and the watch.
    void run();
  }

  onEnd(release: () => void): void {
    if (this.signal.aborted) release();
    else this.signal.addEventListener('abort', release, { once: true });
  }

  /** Cut short when the session ends. */
  async pause(milliseconds: number): Promise<void> {
    await sleep(milliseconds, undefined, { signal: this.signal }).catch(() => {});
  }

  /** Repeats `attempt`, with growing pauses, while the session lasts and `goOn` accepts its error. */
  async retry<Result>(attempt: () => Promise<Result>, goOn: (error: unknown) => boolean): Promise<Result> {
    for (let pauseMs = FIRST_RETRY_MS; ; pauseMs = Math.min(pauseMs * 2, LONGEST_RETRY_MS)) {
      try {
        return await attempt();
      } catch (error) {
        if (this.signal.aborted || !goOn(error)) throw error;
      }
      await this.pause(pauseMs);
    }
  }

  async #closeIfForbidden<Result>(admitting: Promise<Result>): Promise<Result> {
    try {
      return await admitting;
    } catch (error) {
      if (hasCode(error, 'forbidden')) this.onForbidden?.(error);
      throw error;
    }
  }

  #checkOpen(): void {
    if (this.signal.aborted) throw new GemingaError('unavailable', 'The connection is closing');
  }
}
