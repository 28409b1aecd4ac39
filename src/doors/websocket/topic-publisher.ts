import { messageOf } from '../../base/errors.js';
import { type FoundTopic, partitionsOf, topicKey } from '../../broker/api/index.js';
import type { TopicName } from '../../naming/index.js';
import { javaStringHash, murmur3 } from '../../protocol/key-hash.js';
import { PartitionPublisher, type PublisherOptions } from './partition-publisher.js';
import { isPassing, type TopicAccess } from './topic-access.js';

export const HASHING_SCHEMES = ['JavaStringHash', 'Murmur3_32Hash'] as const;
export const ROUTING_MODES = ['SinglePartition', 'RoundRobinPartition'] as const;

export interface RoutingOptions {
  readonly hashingScheme: (typeof HASHING_SCHEMES)[number];
  /** For messages without a key. */
  readonly routingMode: (typeof ROUTING_MODES)[number];
}

/** A producer on each partition of a topic, which chooses among them as the Java client does. */
export class TopicPublisher {
  readonly #access: TopicAccess;
  readonly #options: PublisherOptions & RoutingOptions;
  readonly #partitions: PartitionPublisher[] = [];
  #keylessChoice = 0;

  static async open(
    access: TopicAccess,
    name: TopicName,
    options: PublisherOptions & RoutingOptions,
  ): Promise<TopicPublisher> {
    const publisher = new TopicPublisher(access, options);
    const found = await access.find('produce', name, 'create');
    await publisher.#cover(found);
    publisher.#keylessChoice = Math.floor(Math.random() * publisher.#partitions.length);
    const recordKey = topicKey(name);
    if (found.kind === 'partitioned') {
      access.follow(
        (key) => key === recordKey,
        () => publisher.#followGrowth(name),
      );
    }
    return publisher;
  }

  private constructor(access: TopicAccess, options: PublisherOptions & RoutingOptions) {
    this.#access = access;
    this.#options = options;
  }

  partitionFor(key: string | undefined): PartitionPublisher {
    const { hashingScheme, routingMode } = this.#options;
    let choice: number;
    if (key === undefined)
      choice = routingMode === 'SinglePartition' ? this.#keylessChoice : this.#keylessChoice++;
    else choice = hashingScheme === 'JavaStringHash' ? javaStringHash(key) : murmur3(Buffer.from(key));
    return this.#partitions[(choice & 0x7fffffff) % this.#partitions.length] as PartitionPublisher;
  }

  /** New partitions come into use together, so that a key moves only once. */
  async #cover(found: FoundTopic): Promise<void> {
    const added: PartitionPublisher[] = [];
    try {
      for (const { name } of partitionsOf(found).slice(this.#partitions.length))
        added.push(await PartitionPublisher.open(this.#access, name, this.#options));
    } catch (error) {
      for (const partition of added) partition.close();
      throw error;
    }
    for (const partition of added) this.#partitions.push(partition);
  }

  async #followGrowth(name: TopicName): Promise<void> {
    const access = this.#access;
    try {
      await access.retry(async () => {
        const found = await access.findIfPresent('produce', name);
        if (found) await this.#cover(found);
      }, isPassing);
    } catch (error) {
      if (access.signal.aborted) return;
      const fields = { ...access.caller, topic: name.fullName, reason: messageOf(error) };
      access.broker.logger.warn(fields, 'A producer cannot use the new partitions');
    }
  }
}
