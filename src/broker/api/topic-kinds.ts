import { GemingaError } from '../../base/errors.js';
import { type FoundTopic, type PartitionRef, partitionsOf } from '../../catalog/topics.js';

/** `action` begins the refusal, as in "Peek messages". */
export function requirePersistent({ name }: FoundTopic, action: string): void {
  if (name.domain !== 'persistent')
    throw new GemingaError('not-allowed', `${action} on a non-persistent topic is not allowed`);
}

export function requireOnePartition(topic: FoundTopic, action: string): PartitionRef {
  if (topic.kind === 'partitioned') {
    throw new GemingaError(
      'not-allowed',
      `${action} on a partitioned topic is not allowed. Address one of its partitions`,
    );
  }
  return partitionsOf(topic)[0] as PartitionRef;
}

/** For what works on the stored messages of one log. */
export function requireStoredLog(topic: FoundTopic, action: string): PartitionRef {
  requirePersistent(topic, action);
  return requireOnePartition(topic, action);
}

/** For the routes where Pulsar takes a partitioned topic for a missing one. */
export function findOnePartition(topic: FoundTopic, remedy: string): PartitionRef {
  if (topic.kind !== 'partitioned') return partitionsOf(topic)[0] as PartitionRef;
  throw new GemingaError(
    'topic-not-found',
    `Topic ${topic.name.fullName} not found: it is partitioned, so ${remedy}`,
  );
}

export function requirePartitioned({ kind, name }: FoundTopic): void {
  if (kind !== 'partitioned')
    throw new GemingaError('topic-not-found', `Partitioned Topic ${name.fullName} not found`);
}
