import type { AdminRequest } from '../../client/admin-client.js';
import { namespacePath, segment, topicPath } from '../../client/admin-paths.js';
import type { NamespaceName } from '../../naming/namespace-name.js';
import type { TopicName } from '../../naming/topic-name.js';
import { type Endpoint, type Level, type Policy, type PolicyRoute, routesOf } from '../../policy/policy.js';

/** The parameters that say which policy of what a command means. */
export interface Target {
  readonly namespace?: NamespaceName;
  readonly topic?: TopicName;
  readonly subscription?: string;
  readonly quotaType?: string;
  readonly applied?: boolean;
  readonly isGlobal?: boolean;
}

export function policyRequest(
  policy: Policy,
  level: Level,
  action: PolicyRoute['action'],
  target: Target,
  value?: unknown,
): AdminRequest {
  const endpoint = policy[level] as Endpoint;
  const { method, path } = routesOf(endpoint).find((route) => route.action === action) as PolicyRoute;
  const parent = target.topic ? topicPath(target.topic) : namespacePath(target.namespace as NamespaceName);
  const child = path.replace(/\{\w+\}/, (variable) =>
    segment(variable === '{subscription}' ? (target.subscription ?? '') : String(value)),
  );
  const query = {
    backlogQuotaType: target.quotaType,
    applied: target.applied || undefined,
    isGlobal: target.isGlobal || undefined,
  };
  const request = { method, path: `${parent}/${child}`, query };
  const { valueIn } = endpoint;
  if (action !== 'set') return request;
  if (valueIn === undefined) return { ...request, body: value };
  if (valueIn === 'text') return { ...request, text: String(value) };
  if (valueIn === 'call' || 'segment' in valueIn) return request;
  return { ...request, query: { ...query, [valueIn.query]: String(value) } };
}
