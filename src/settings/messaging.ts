import { decimal, dynamic, flag, integer } from './setting-types.js';

export const messagingSettings = {
  transactionCoordinatorEnabled: flag(false, 'Let clients open transactions.'),
  maxActiveTransactionsPerCoordinator: integer(0, [0], 'The most open transactions. 0 means 100,000.'),
  brokerServiceCompactionThresholdInBytes: dynamic(
    integer(0, [0], 'Compact a topic once this much has come since its last compaction. 0 means never.'),
  ),
  topicCompactionRetainNullKey: dynamic(flag(false, 'Keep the messages that have no key when compacting.')),
  preciseDispatcherFlowControl: dynamic(
    flag(
      false,
      'Stop at the batch that uses up the permits of an Exclusive or Failover consumer. Otherwise each permit is good for a batch, up to 100 batches or 4 MiB. A change applies to new consumers.',
    ),
  ),
  activeConsumerFailoverConsistentHashing: flag(
    false,
    "Pick the active Failover consumer of a partition by a hash of the names, as on a plain topic, and not by the partition's index.",
  ),
  brokerPublisherThrottlingMaxMessageRate: dynamic(
    integer(0, [-1], 'Messages a second into all topics of a broker together. 0 means no limit.'),
  ),
  brokerPublisherThrottlingMaxByteRate: dynamic(
    integer(0, [-1], 'Bytes a second into all topics of a broker together. 0 means no limit.'),
  ),
  dispatchThrottlingRateInMsg: dynamic(
    integer(
      0,
      [-1],
      'Messages a second out of all persistent topics of a broker together. 0 means no limit.',
    ),
  ),
  dispatchThrottlingRateInByte: dynamic(
    integer(0, [-1], 'Bytes a second out of all persistent topics of a broker together. 0 means no limit.'),
  ),
  maxUnackedMessagesPerBroker: integer(
    0,
    [-1],
    'Once the Shared and Key_Shared consumers of a broker hold this many messages, the subscriptions that hold the most get no more, until the total has halved. 0 means no limit.',
  ),
  maxUnackedMessagesPerSubscriptionOnBrokerBlocked: decimal(
    0.16,
    'The fraction of maxUnackedMessagesPerBroker beyond which a subscription is one of those. As in Pulsar, 0 turns that limit off.',
  ),
};
