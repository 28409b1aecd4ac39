import { dynamic, flag, integer, MAX_TIMER_SECONDS } from './setting-types.js';

/** What housekeeping keeps and removes, and how often it looks. */
export const upkeepSettings = {
  retentionCheckIntervalInSeconds: integer(
    30,
    [1, MAX_TIMER_SECONDS],
    'Housekeeping runs at the shortest of this interval and the next two. It trims, expires and checks quotas.',
  ),
  backlogQuotaCheckIntervalInSeconds: integer(
    60,
    [1, MAX_TIMER_SECONDS],
    'The longest time between checks of backlog quotas.',
  ),
  brokerDeleteInactiveTopicsFrequencySeconds: integer(
    60,
    [1, MAX_TIMER_SECONDS],
    'The longest time between looks for inactive topics.',
  ),
  backlogQuotaCheckEnabled: dynamic(flag(true, 'Enforce backlog quotas.')),
  brokerDeleteInactivePartitionedTopicMetadataEnabled: dynamic(
    flag(false, 'Also delete a partitioned topic when all its partitions are inactive.'),
  ),
  brokerDeduplicationProducerInactivityTimeoutMinutes: integer(
    360,
    [1],
    'How long deduplication remembers a producer that is gone.',
  ),
  managedLedgerMaxEntriesPerLedger: integer(
    50_000,
    [0],
    'The most entries in the recent tail, which a topic keeps without any retention, for seeks and readers.',
  ),
  managedLedgerMaxSizePerLedgerMbytes: integer(64, [0], 'The most data in the recent tail.'),
  managedLedgerMaxLedgerRolloverTimeMinutes: integer(240, [0], 'The greatest age in the recent tail.'),
  managedLedgerMinLedgerRolloverTimeMinutes: integer(
    10,
    [0],
    'A topic with no subscription keeps every message at least this long.',
  ),
};
