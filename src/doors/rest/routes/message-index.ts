import { GemingaError } from '../../../base/errors.js';
import { requireStoredLog } from '../../../broker/api/topic-kinds.js';
import type { MessageIdDocument } from '../../../broker/operations/messages.js';
import type { Partition } from '../../../broker/partition/partition.js';
import { reportsIndex } from '../../../settings/entry-metadata.js';
import { type Route, TOPIC_PATH } from '../route.js';

/** Of the entry that holds the message. As in Pulsar, that is "earliest" once it has been trimmed. */
async function messageIdAtIndex(
  { log, partitionIndex = -1 }: Partition,
  index: number,
): Promise<MessageIdDocument> {
  const entry = await log.entry(await log.search((each) => each.messagesBefore + each.messageCount > index));
  if (!entry) throw new GemingaError('not-found', `Message not found for index ${index}`);
  const [ledgerId, entryId] = entry.messagesBefore > index ? [-1, -1] : [log.id, entry.offset];
  return { ledgerId, entryId, partitionIndex, batchIndex: -1, batchSize: 0 };
}

export const messageIndexRoutes: readonly Route[] = [
  {
    method: 'GET',
    path: `${TOPIC_PATH}/getMessageIdByIndex`,
    scope: 'topic',
    need: 'consume',
    summary: "Get the id of a message from its place among all of a topic's messages",
    handle: ({ broker, query }, found) => {
      if (!reportsIndex(broker.settings.current)) {
        throw new GemingaError(
          'invalid-value',
          'GetMessageIDByIndex is not allowed when broker entry metadata is disabled. See brokerEntryMetadataInterceptors',
        );
      }
      const index = query.wholeNumber('index');
      if (index === undefined || index < 0)
        throw new GemingaError('not-found', `Invalid message index: ${index ?? 'none was given'}`);
      return broker.loaded.use(requireStoredLog(found, 'GetMessageIDByIndex'), (topic) =>
        messageIdAtIndex(topic, index),
      );
    },
  },
];
