import {
  type BrokerApi,
  type ConsumerLink,
  type ConsumerSession,
  EntryFlag,
  type FoundTopic,
  type Producer,
} from '../../broker/api/index.js';
import type { Int64 } from '../../protocol/codec.js';
import type { AttachedConsumer, AttachedProducer, ConsumerListener, PartitionHost } from './attachments.js';

function localProducer(producer: Producer): AttachedProducer {
  return {
    get attached(): boolean {
      return producer.attached;
    },
    get lastSequenceId(): Int64 {
      return producer.lastSequenceId;
    },
    get maxMessageSize(): number {
      return producer.partition.rules.maxMessageSize;
    },
    publish: (send, payload) => producer.publish(send, payload),
    detach: () => producer.detach(),
  };
}

function localConsumer(session: ConsumerSession): AttachedConsumer {
  const { partition: topic, consumer } = session;
  const { cursor, consumers } = session.subscription.engine;
  return {
    get attached(): boolean {
      return session.attached;
    },
    ledgerId: topic.log.id,
    cursor,
    flow: (permits) => session.flow(permits),
    resetPermits(permits: number): void {
      consumer.permits = permits;
    },
    wake: () => session.wake(),
    acknowledge: (positions, cumulative) => session.acknowledge(positions, cumulative),
    redeliver: (positions) => session.redeliver(positions),
    async batchSizeAt({ entryId }): Promise<number | undefined> {
      const entry = await topic.log.entry(Number(entryId));
      return entry && entry.flags & EntryFlag.batch ? entry.messageCount : undefined;
    },
    hasReachedEnd: async (from) => topic.isComplete && cursor.nextUnacked(from) >= topic.log.end,
    countConsumers: async () => consumers.size,
    unsubscribe: () => session.unsubscribe(false),
    detach: () => session.detach(),
    // Nobody is left to tell if the last acknowledgements cannot be stored.
    close: () => void session.close().catch(() => {}),
  };
}

function linkTo(listener: ConsumerListener): ConsumerLink {
  return {
    get writable(): boolean {
      return listener.writable;
    },
    deliver: (entry, redeliveryCount, ackSet) => listener.deliver(entry, redeliveryCount, ackSet),
    activeChanged: (isActive) => listener.activeChanged(isActive),
    endOfTopic: () => {},
    dropped: () => listener.dropped(),
  };
}

/** Attaches to this broker's own partitions. Another broker's is a `NotOwnerError`. */
export function localHost(broker: BrokerApi, topic: FoundTopic): PartitionHost {
  return {
    produce: (_partition, options, link) => broker.produce(topic, options, link).then(localProducer),
    subscribe: (_partition, request, listener) =>
      broker.subscribe(topic, request, linkTo(listener)).then(localConsumer),
  };
}
