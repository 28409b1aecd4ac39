import { refuseProxiedClient } from '../../admission/authentication/authenticator.js';
import { GemingaError } from '../../base/errors.js';
import { requireListFits, topicListHash } from '../../broker/api/index.js';
import { LookupOutcome } from '../../protocol/broker-commands.js';
import { lookupUrls } from '../lookup-urls.js';
import type { CommandHandlers } from './connection.js';

/** By the number on the wire. The last is both. */
const LISTED_DOMAINS = ['persistent', 'non-persistent', undefined] as const;

export const lookupCommands = {
  partitionedMetadata(connection, { topic, requestId, originalPrincipal, autoCreate = true }) {
    const { broker, caller, out } = connection;
    connection.serve(
      requestId,
      async () => {
        if (connection.identity) refuseProxiedClient(originalPrincipal);
        const partitions = await broker.admission.partitionCount(caller, topic, autoCreate);
        out.write('partitionedMetadataResponse', { requestId, partitions, failed: false });
      },
      (error) => out.write('partitionedMetadataResponse', { requestId, failed: true, ...error }),
    );
  },

  lookup(connection, { topic, requestId, originalPrincipal, listenerName }) {
    const { broker, caller, out } = connection;
    connection.serve(
      requestId,
      async () => {
        if (connection.identity) refuseProxiedClient(originalPrincipal);
        const name = await broker.admission.checkLookup(caller, topic);
        const owner = name && (await broker.otherOwnerOf(name));
        const { plain, tls } = lookupUrls(owner ?? broker.address, listenerName);
        out.write('lookupResponse', {
          requestId,
          outcome: LookupOutcome.connect,
          brokerServiceUrl: plain,
          brokerServiceUrlTls: tls,
          authoritative: true,
          // A lone broker's client keeps the address that it dialled, so a mapped port works.
          proxyThroughServiceUrl: !listenerName && !broker.placement.isShared,
        });
      },
      (error) => out.write('lookupResponse', { requestId, outcome: LookupOutcome.failed, ...error }),
    );
  },

  getTopicsOfNamespace(connection, { requestId, namespace, mode = 0, pattern, topicsHash: knownHash }) {
    const { broker, caller, out } = connection;
    connection.serve(requestId, async () => {
      if (!(mode in LISTED_DOMAINS))
        throw new GemingaError('not-supported', `The listing mode ${mode} is not supported`);
      // A missing namespace has no topics. The Go client would retry an error until it timed out.
      const name = broker.admission.namespaceName(caller, namespace);
      await broker.admission.access.require(caller, 'lookup', name);
      const { topics, filtered } = await broker.listMatchingTopics(name, LISTED_DOMAINS[mode], pattern);
      requireListFits(topics, broker.settings.current.maxMessageSize);
      const topicsHash = topicListHash(topics);
      const changed = topicsHash !== knownHash;
      out.write('getTopicsOfNamespaceResponse', {
        requestId,
        topics: changed ? topics : [],
        filtered,
        topicsHash,
        changed,
      });
    });
  },
} satisfies Partial<CommandHandlers>;
