import type { Caller } from '../../../admission/name-monitor.js';
import type { BrokerApi, Cluster, Member, PartitionRef } from '../../../broker/api/index.js';
import { topicPath } from '../../../client/admin-paths.js';
import { OwnerAwayError } from '../attachments.js';

/** What a consumer needs to know of its partition, and the binary protocol cannot ask. */
export interface OwnerQueries {
  countConsumers(subscription: string): Promise<number>;
  /** Whether the topic is terminated, and the subscription has acknowledged all of it from the offset on. */
  endsAt(subscription: string, offset: number): Promise<boolean>;
  /** Undefined unless there is a batch at the offset. */
  batchSizeAt(offset: number): Promise<number | undefined>;
}

export function ownerQueries(
  broker: BrokerApi,
  { peers }: Cluster,
  owner: Member,
  caller: Caller,
  partition: PartitionRef,
): OwnerQueries {
  return {
    async countConsumers(subscription: string): Promise<number> {
      const [count = 0] = await broker.onPartitions([partition], 'countClients', { subscription });
      return count;
    },
    async endsAt(subscription: string, offset: number): Promise<boolean> {
      const [answer] = await broker.onPartitions([partition], 'endsAt', { subscription, offset });
      return answer?.result ?? false;
    },
    async batchSizeAt(offset: number): Promise<number | undefined> {
      const { name, logId } = partition;
      if (name.domain !== 'persistent') return undefined;
      const path = `${topicPath(name)}/ledger/${logId}/entry/${offset}`;
      const { status, headers } = await peers.relay(owner, { method: 'GET', path, body: '' }, caller);
      if (status !== 200 && status !== 404)
        throw new OwnerAwayError(
          `The broker ${owner.brokerId} answered ${status} for the message. Try again`,
        );
      return Number(headers['x-pulsar-num-batch-message']) || undefined;
    },
  };
}
