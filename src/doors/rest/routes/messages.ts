import { findOnePartition, requirePersistent, requireStoredLog } from '../../../broker/api/topic-kinds.js';
import type { Broker } from '../../../broker/broker.js';
import {
  entryById,
  examineEntry,
  lastMessageId,
  messageIdAtTime,
  peekEntry,
} from '../../../broker/operations/messages.js';
import type { Partition } from '../../../broker/partition/partition.js';
import type { PartitionRef } from '../../../catalog/topics.js';
import type { Entry } from '../../../engine/entry.js';
import { position } from '../body-schemas.js';
import { messageReply } from '../message-reply.js';
import type { Reply } from '../reply.js';
import { type Route, SUBSCRIPTION_PATH, TOPIC_PATH } from '../route.js';

async function serveEntry(
  broker: Broker,
  partition: PartitionRef,
  find: (topic: Partition) => Promise<Entry>,
): Promise<Reply> {
  return broker.loaded.use(partition, async (topic) => messageReply(topic, await find(topic)));
}

export const messageRoutes: readonly Route[] = [
  {
    method: 'GET',
    path: `${SUBSCRIPTION_PATH}/position/{position}`,
    scope: 'topic',
    need: 'subscription',
    summary: "Peek at an entry of a subscription's backlog",
    changesState: true,
    handle: (request, found) => {
      const nth = request.wholeNumber('position', { min: 1 });
      return serveEntry(request.broker, requireStoredLog(found, 'Peek messages'), (topic) =>
        peekEntry(topic, request.subscription, nth),
      );
    },
  },
  {
    method: 'GET',
    path: `${TOPIC_PATH}/examinemessage`,
    scope: 'topic',
    need: 'consume',
    summary: 'Get an entry by its distance from the first or the last',
    handle: ({ broker, query }, found) => {
      const from = query.choice('initialPosition', ['latest', 'earliest']);
      const nth = query.wholeNumber('messagePosition') ?? 1;
      return serveEntry(broker, requireStoredLog(found, 'Examine messages'), (topic) =>
        examineEntry(topic, from, nth),
      );
    },
  },
  {
    method: 'GET',
    path: `${TOPIC_PATH}/ledger/{ledgerId}/entry/{entryId}`,
    scope: 'topic',
    need: 'consume',
    summary: 'Get an entry by its id',
    handle: (request, found) => {
      const id = { ledgerId: request.wholeNumber('ledgerId'), entryId: request.wholeNumber('entryId') };
      return serveEntry(request.broker, requireStoredLog(found, 'GetMessageById'), (topic) =>
        entryById(topic, id),
      );
    },
  },
  {
    method: 'GET',
    path: `${TOPIC_PATH}/messageid/{timestamp}`,
    scope: 'topic',
    need: 'consume',
    summary: 'Get the id of the first message published at or after a time',
    handle: (request, found) => {
      const time = request.wholeNumber('timestamp');
      return request.broker.loaded.use(requireStoredLog(found, 'Get message ID by timestamp'), (topic) =>
        messageIdAtTime(topic, time),
      );
    },
  },
  {
    method: 'GET',
    path: `${TOPIC_PATH}/lastMessageId`,
    scope: 'topic',
    need: 'consume',
    summary: 'Get the id of the last message',
    handle: ({ broker }, found) => {
      requirePersistent(found, 'GetLastMessageId');
      return broker.loaded.use(findOnePartition(found, 'address one of its partitions'), lastMessageId);
    },
  },
  {
    method: 'PUT',
    path: `${TOPIC_PATH}/backlogSize`,
    scope: 'topic',
    need: 'consume',
    summary: 'Get the bytes from a message to the end',
    handle: (request, found) => {
      const from = request.body(position);
      return request.broker.loaded.use(requireStoredLog(found, 'Calculate backlog size'), (topic) =>
        topic.bytesFrom(topic.log.offsetOf(from)),
      );
    },
  },
];
