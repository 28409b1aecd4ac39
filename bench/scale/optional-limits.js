const PLENTY = 1_000_000_000;

/** The limits that are off by default, each so high that the broker counts and never refuses. */
export const OPTIONAL_LIMITS = Object.fromEntries(
  [
    'maxTopicsPerNamespace',
    'maxProducersPerTopic',
    'maxSameAddressProducersPerTopic',
    'maxSameAddressConsumersPerTopic',
    'brokerMaxConnectionsPerIp',
    'maxUnackedMessagesPerBroker',
    'brokerPublisherThrottlingMaxMessageRate',
    'brokerPublisherThrottlingMaxByteRate',
    'dispatchThrottlingRateInMsg',
    'dispatchThrottlingRateInByte',
    'maxConsumersPerTopic',
    'maxConsumersPerSubscription',
    'maxSubscriptionsPerTopic',
    'maxPublishRatePerTopicInMessages',
    'maxPublishRatePerTopicInBytes',
    'dispatchThrottlingRatePerTopicInMsg',
    'dispatchThrottlingRatePerTopicInByte',
    'dispatchThrottlingRatePerSubscriptionInMsg',
    'dispatchThrottlingRatePerSubscriptionInByte',
    'subscribeThrottlingRatePerConsumer',
    'backlogQuotaDefaultLimitGB',
    'backlogQuotaDefaultLimitSecond',
    'ttlDurationDefaultInSeconds',
    'delayedDeliveryMaxDelayInMillis',
  ].map((key) => [key, key.endsWith('GB') ? 1000 : PLENTY]),
);
