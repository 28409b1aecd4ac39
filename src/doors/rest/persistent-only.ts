import type { FoundTopic } from '../../broker/api/index.js';
import { type Reply, refusalReply } from './reply.js';

/** The refusal of the few routes where Pulsar answers a non-persistent topic with 406, not 405. */
export function unlessPersistent({ name }: FoundTopic): Reply | undefined {
  return name.domain === 'persistent'
    ? undefined
    : refusalReply(406, 'Need to provide a persistent topic name');
}
