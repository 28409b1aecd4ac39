const PLENTY = 1_000_000_000;

const COUNTS_AND_RATES = [
  'maxTenants',
  'maxNamespacesPerTenant',
  'maxTopicsPerNamespace',
  'maxProducersPerTopic',
  'maxConsumersPerTopic',
  'maxConsumersPerSubscription',
  'maxSubscriptionsPerTopic',
  'maxSameAddressProducersPerTopic',
  'maxSameAddressConsumersPerTopic',
  'brokerMaxConnectionsPerIp',
  'maxUnackedMessagesPerBroker',
  'httpRequestsMaxPerSecond',
  'brokerPublisherThrottlingMaxMessageRate',
  'brokerPublisherThrottlingMaxByteRate',
  'maxPublishRatePerTopicInMessages',
  'maxPublishRatePerTopicInBytes',
  'dispatchThrottlingRateInMsg',
  'dispatchThrottlingRateInByte',
  'dispatchThrottlingRatePerTopicInMsg',
  'dispatchThrottlingRatePerTopicInByte',
  'dispatchThrottlingRatePerSubscriptionInMsg',
  'dispatchThrottlingRatePerSubscriptionInByte',
  'subscribeThrottlingRatePerConsumer',
  'backlogQuotaDefaultLimitSecond',
  'ttlDurationDefaultInSeconds',
  'delayedDeliveryMaxDelayInMillis',
];

/** The limits that are off by default, each so high that the broker counts and never refuses. */
export const OPTIONAL_LIMITS = {
  ...Object.fromEntries(COUNTS_AND_RATES.map((key) => [key, PLENTY])),
  backlogQuotaDefaultLimitGB: 1000,
  httpRequestsLimitEnabled: true,
};
