import {
  activityOfLogs,
  brokerActivity,
  loadedTopicsPage,
  type TopicPageRequest,
} from '../stats/activity.js';
import type { TaskScope } from './partition-tasks.js';

/** What can be asked of a broker as a whole, under the same terms as the partitions' tasks. */
export const BROKER_TASKS = {
  activity: (broker: TaskScope, _args: object) => brokerActivity(broker.loaded),
  activityOfLogs: (broker: TaskScope, { groups }: { groups: readonly (readonly number[])[] }) =>
    groups.map((logIds) => activityOfLogs(broker.loaded, logIds)),
  loadedTopics: (broker: TaskScope, request: TopicPageRequest) => loadedTopicsPage(broker.loaded, request),
  v1Refusals: ({ admission }: TaskScope, _args: object) => admission.names.recentRefusals(),
};

export type BrokerTask = keyof typeof BROKER_TASKS;
export type BrokerArgsOf<Name extends BrokerTask> = Parameters<(typeof BROKER_TASKS)[Name]>[1];
export type BrokerResultOf<Name extends BrokerTask> = Awaited<ReturnType<(typeof BROKER_TASKS)[Name]>>;
