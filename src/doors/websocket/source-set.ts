import { GemingaError, hasCode } from '../../base/errors.js';
import { partitionsOf, topicKey, topicsPrefix } from '../../broker/api/index.js';
import { strictNameProblem, type TopicName } from '../../naming/index.js';
import type { Int64 } from '../../protocol/codec.js';
import type { MessageStream } from './message-stream.js';
import { type Arrival, type ArrivalSink, PartitionSource, type SourceOptions } from './partition-source.js';
import type { Peer } from './peer.js';
import { isPassing, type Purpose, type TopicAccess } from './topic-access.js';

const MAX_SOURCES = 10_000;
/** Those that attach together share one write to the disk. */
const ATTACHED_AT_ONCE = 32;

export type TopicSelection =
  | { readonly topics: readonly TopicName[] }
  | { readonly pattern: TopicName; readonly excludes?: (topic: TopicName) => boolean };

/** A connection's consumers: one on each partition of the selected topics, as those come and go. */
export class SourceSet implements ArrivalSink {
  readonly #peer: Peer;
  readonly #access: TopicAccess;
  readonly #stream: MessageStream;
  readonly #selection: TopicSelection;
  readonly #options: SourceOptions;
  readonly #purpose: Purpose;
  readonly #sources = new Map<string, PartitionSource>();
  #byLedger = new Map<Int64, PartitionSource>();
  #isOpen = false;
  #closed = false;

  constructor(
    peer: Peer,
    access: TopicAccess,
    stream: MessageStream,
    selection: TopicSelection,
    options: Omit<SourceOptions, 'whenMissing'>,
  ) {
    this.#peer = peer;
    this.#access = access;
    this.#stream = stream;
    this.#selection = selection;
    this.#options = { ...options, whenMissing: 'topics' in selection ? 'create-plain' : 'refuse' };
    this.#purpose = { subscription: options.request.name };
    stream.onRoom = (): void => this.#wakeInTurn();
    access.onEnd(() => this.#close());
  }

  get hasRoom(): boolean {
    return this.#stream.hasRoom;
  }

  get isBehind(): boolean {
    return this.#stream.isBehind;
  }

  reserve(bytes: number): void {
    this.#peer.countQueued(bytes);
  }

  /** A reader is at the end once it has been sent everything, and a consumer once it has acknowledged it. */
  async hasReachedEnd(measure: 'sent' | 'acknowledged'): Promise<boolean> {
    for (const { session, sentTo } of [...this.#sources.values()])
      if (!(await session?.hasReachedEnd(measure === 'sent' ? sentTo : 0))) return false;
    return this.#sources.size > 0;
  }

  async open(): Promise<void> {
    const selection = this.#selection;
    if ('topics' in selection) await this.#createMissing(selection.topics);
    await this.#cover(this.#options);
    // Only now, since another broker's answer to a subscribe would wait behind messages that nobody takes yet.
    this.#isOpen = true;
    for (const source of this.#sources.values()) source.start();
    this.#access.onForbidden = (error): void => this.#peer.fail(error);
    const { request } = this.#options;
    // All of a log that appears later was published after the client connected.
    const later = { ...this.#options, request: { ...request, startAtEarliest: true, startAt: undefined } };
    const recordKeys = new Set<string>(
      'topics' in selection ? selection.topics.map((name) => topicKey(name)) : [],
    );
    const prefix = 'pattern' in selection && topicsPrefix(selection.pattern, selection.pattern.domain);
    this.#access.follow(
      (key) => (prefix ? key.startsWith(prefix) : recordKeys.has(key)),
      () => this.#access.retry(() => this.#cover(later), isPassing).catch((error) => this.#peer.fail(error)),
    );
  }

  withLedger(ledgerId: Int64): PartitionSource | undefined {
    const known = this.#byLedger.get(ledgerId);
    if (known?.session && known.ledgerId === ledgerId) return known;
    this.#byLedger = new Map([...this.#sources.values()].map((source) => [source.ledgerId, source]));
    return this.#byLedger.get(ledgerId);
  }

  /** Changes nothing unless every subscription can go. */
  async unsubscribe(): Promise<void> {
    const sessions = [...this.#sources.values()].map(({ name, session }) => {
      if (!session)
        throw new GemingaError('unavailable', `Topic ${name.fullName} is being loaded. Try again`);
      return session;
    });
    const counts = await Promise.all(sessions.map((session) => session.countConsumers()));
    if (counts.some((count) => count > 1))
      throw new GemingaError('in-use', 'Cannot unsubscribe while the subscription has other consumers');
    if (!sessions.every(({ attached }) => attached))
      throw new GemingaError('unavailable', 'A topic is being unloaded. Try again');
    const deletions = sessions.map((session) => session.unsubscribe());
    this.#close();
    await Promise.all(deletions);
  }

  arrived(arrival: Arrival): void {
    this.#stream.arrived(arrival);
  }

  rewound(source: PartitionSource): void {
    this.#stream.rewound(source);
  }

  lost(source: PartitionSource, error: unknown): void {
    if (this.#isGoneFromPattern(error)) this.#sources.delete(source.name.fullName);
    else this.#peer.fail(error);
  }

  #isGoneFromPattern(error: unknown): boolean {
    return 'pattern' in this.#selection && hasCode(error, 'topic-not-found');
  }

  /** The names that may be refused go first, so that a refusal finds nothing created. */
  async #createMissing(topics: readonly TopicName[]): Promise<void> {
    const missing: TopicName[] = [];
    for (const name of topics)
      if (!(await this.#access.findIfPresent(this.#purpose, name))) missing.push(name);
    const isDoubtful = (name: TopicName): number => Number(strictNameProblem(name, 'plain') !== undefined);
    for (const name of missing.sort((a, b) => isDoubtful(b) - isDoubtful(a)))
      await this.#access.find(this.#purpose, name, 'create');
  }

  async #wanted(): Promise<TopicName[]> {
    const selection = this.#selection;
    if ('pattern' in selection)
      return (await this.#access.matching(selection.pattern)).filter((name) => !selection.excludes?.(name));
    const found = await Promise.all(
      selection.topics.map((name) => this.#access.findIfPresent(this.#purpose, name)),
    );
    return found.flatMap((topic) => (topic ? partitionsOf(topic).map(({ name }) => name) : []));
  }

  async #cover(options: SourceOptions): Promise<void> {
    const wanted = await this.#wanted();
    if (wanted.length > MAX_SOURCES) {
      throw new GemingaError(
        'limit-reached',
        `A connection reads at most ${MAX_SOURCES} topics and partitions, not ${wanted.length}`,
      );
    }
    const missing = [...new Map(wanted.map((name) => [name.fullName, name])).values()].filter(
      ({ fullName }) => !this.#sources.has(fullName),
    );
    while (missing.length > 0 && !this.#closed) {
      const adding = missing.splice(0, ATTACHED_AT_ONCE).map((name) => this.#add(name, options));
      // All must have ended before a failure leads to another try.
      await Promise.allSettled(adding);
      await Promise.all(adding);
    }
  }

  async #add(name: TopicName, options: SourceOptions): Promise<void> {
    const source = new PartitionSource(this.#access, name, options, this);
    this.#sources.set(name.fullName, source);
    if (this.#isOpen) source.start();
    try {
      await this.#access.whileMoving(() => source.attach());
    } catch (error) {
      this.#sources.delete(name.fullName);
      if (!this.#isGoneFromPattern(error)) throw error;
    }
  }

  /** The first to be woken tends to take all the room, so each time another goes first. */
  #wakeInTurn(): void {
    const [first] = this.#sources;
    if (!first) return;
    this.#sources.delete(first[0]);
    this.#sources.set(...first);
    for (const { session } of this.#sources.values()) session?.wake();
  }

  #close(): void {
    this.#closed = true;
    for (const source of this.#sources.values()) source.close(this.#peer.mayReturn);
    this.#sources.clear();
    this.#stream.wake();
  }
}
