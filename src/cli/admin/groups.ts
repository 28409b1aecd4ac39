import type { AdminCommand, PolicyGroup } from './command.js';

type Load = () => Promise<readonly AdminCommand[]>;

export interface Group {
  readonly summary: string;
  /** Loaded one after the other until the command is found, so the most used come first. */
  readonly parts: readonly Load[];
}

const policies =
  (group: PolicyGroup): Load =>
  async () =>
    (await import('./policy-commands.js')).policyCommands(group);

const part =
  (load: () => Promise<{ commands: readonly AdminCommand[] }>): Load =>
  async () =>
    (await load()).commands;

export const GROUPS: ReadonlyMap<string, Group> = new Map([
  [
    'clusters',
    {
      summary: 'clusters, their peers and their failure domains',
      parts: [part(() => import('./clusters.js'))],
    },
  ],
  ['tenants', { summary: 'tenants, which own namespaces', parts: [part(() => import('./tenants.js'))] }],
  [
    'namespaces',
    {
      summary: 'namespaces and their policies',
      parts: [part(() => import('./namespaces.js')), policies('namespaces')],
    },
  ],
  [
    'topics',
    {
      summary: 'topics, their subscriptions and their messages',
      parts: [
        part(() => import('./topic-lists.js')),
        part(() => import('./topics.js')),
        part(() => import('./topic-stats.js')),
        part(() => import('./subscriptions.js')),
        part(() => import('./messages.js')),
        part(() => import('./compaction.js')),
        policies('topics'),
      ],
    },
  ],
  ['topicPolicies', { summary: 'the policies of one topic', parts: [policies('topicPolicies')] }],
  ['schemas', { summary: 'the schemas of a topic', parts: [part(() => import('./schemas.js'))] }],
  [
    'brokers',
    {
      summary: "the broker's health and settings",
      parts: [part(() => import('./brokers.js')), part(() => import('./strict-names.js'))],
    },
  ],
  [
    'transactions',
    { summary: 'transactions that have not finished', parts: [part(() => import('./transactions.js'))] },
  ],
  ['broker-stats', { summary: "the broker's figures", parts: [part(() => import('./broker-stats.js'))] }],
  [
    'ns-isolation-policy',
    {
      summary: 'which brokers are set aside for which namespaces',
      parts: [part(() => import('./ns-isolation.js'))],
    },
  ],
]);

export async function findCommand(group: Group, name: string): Promise<AdminCommand | undefined> {
  for (const load of group.parts) {
    const found = (await load()).find((each) => each.name === name || each.aliases?.includes(name));
    if (found !== undefined) return found;
  }
  return undefined;
}

export async function commandsOf(group: Group): Promise<AdminCommand[]> {
  return (await Promise.all(group.parts.map((load) => load()))).flat();
}
