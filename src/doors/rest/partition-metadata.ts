import type { FoundTopic } from '../../broker/api/index.js';

export function partitionMetadataOf({ kind, record }: FoundTopic): object {
  if (kind !== 'partitioned') return { partitions: 0, deleted: false };
  const { partitions, properties } = record;
  return { partitions, deleted: false, ...(Object.keys(properties).length > 0 && { properties }) };
}
