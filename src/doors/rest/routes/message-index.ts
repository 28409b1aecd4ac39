import { GemingaError } from '../../../base/errors.js';
import { requireStoredLog } from '../../../broker/api/index.js';
import { reportsIndex } from '../../../settings/entry-metadata.js';
import { type Route, TOPIC_PATH } from '../route.js';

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
      return broker.messageIdAtIndex(requireStoredLog(found, 'GetMessageIDByIndex'), index);
    },
  },
];
