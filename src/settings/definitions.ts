import { isNamedEntity } from '../naming/index.js';
import { authenticationSettings } from './authentication.js';
import { authorizationSettings } from './authorization.js';
import { clusterSettings } from './cluster.js';
import { connectionSettings } from './connections.js';
import { entryMetadataSettings } from './entry-metadata.js';
import { httpSettings } from './http.js';
import { listenerSettings } from './listeners.js';
import { messagingSettings } from './messaging.js';
import { MAX_PARTITIONS, policyDefaults } from './policy-defaults.js';
import { schemaSettings } from './schemas.js';
import { dynamic, flag, integer, port, type Setting, text } from './setting-types.js';
import { upkeepSettings } from './upkeep.js';

const MEBIBYTE = 1024 * 1024;

const host = {
  expected: 'a host name or an IP address',
  accepts: (given: string) => /^[\w.:%-]*$/.test(given),
};
const entityName = { expected: 'a name of letters, digits and _ - = : .', accepts: isNamedEntity };

/** Every setting, under the name that Pulsar gives it. */
export const settingDefinitions = {
  clusterName: text('standalone', entityName, 'The name of this cluster.'),
  bindAddress: text('127.0.0.1', host, 'The address that the ports listen on.'),
  advertisedAddress: text('', host, 'The address that lookups give to clients. Empty follows `bindAddress`.'),
  brokerServicePort: port(
    6650,
    'The port of the binary protocol. 0 picks a free one. Empty closes it, if its TLS twin is set.',
  ),
  webServicePort: port(8080, 'The HTTP port. 0 picks a free one. Empty closes it, if its TLS twin is set.'),
  ...connectionSettings,
  ...httpSettings,
  maxMessageSize: integer(5 * MEBIBYTE, [1, 128 * MEBIBYTE], 'The largest message or batch, in bytes.'),
  maxMessagePublishBufferSizeInMB: integer(
    64,
    [-1],
    'Producers are paused while this much waits to be synced. 0 or less means 64.',
  ),

  webSocketServiceEnabled: flag(true, 'Serve the WebSocket API on the HTTP port.'),
  webSocketAllowedOrigins: text(
    '',
    {
      expected: 'origins with commas between, or *',
      accepts: (given) =>
        given === '*' || given === '' || given.split(',').every((origin) => URL.canParse(origin.trim())),
    },
    'The sites whose pages may open a WebSocket, besides those of this host.',
  ),
  exposeTopicLevelMetricsInPrometheus: dynamic(
    flag(true, 'Give `/metrics` per topic and subscription, instead of per namespace.'),
  ),

  strictTopicNameEnabled: dynamic(
    flag(
      false,
      'Refuse to create topics whose names break the rules of PIP-242, instead of warning. It is to become `true` in the next major release, and then go away.',
    ),
  ),
  maxNumPartitionsPerPartitionedTopic: dynamic(
    integer(0, [0, MAX_PARTITIONS], 'The most partitions of one topic. 0 means 10,000.'),
  ),
  forceDeleteTenantAllowed: dynamic(flag(false, 'Allow `force=true` when deleting a tenant.')),
  forceDeleteNamespaceAllowed: dynamic(flag(false, 'Allow `force=true` when deleting a namespace.')),
  subscriptionPatternMaxLength: integer(
    50,
    [0, 1000],
    'The longest topic pattern that the broker applies itself. Clients apply longer ones.',
  ),

  ...listenerSettings,
  ...clusterSettings,
  ...authenticationSettings,
  ...authorizationSettings,
  ...messagingSettings,
  ...entryMetadataSettings,
  ...schemaSettings,
  ...policyDefaults,
  ...upkeepSettings,
} satisfies Record<string, Setting<unknown>>;

export type SettingName = keyof typeof settingDefinitions;
export type Settings = { readonly [Name in SettingName]: (typeof settingDefinitions)[Name]['default'] };

export function isSettingName(name: string): name is SettingName {
  return Object.hasOwn(settingDefinitions, name);
}

/** Every setting that may be shown, as text. */
export function withoutSecrets(settings: Settings): Record<string, string> {
  const shown = Object.entries(settings).filter(([name]) => !settingDefinitions[name as SettingName].secret);
  return Object.fromEntries(shown.map(([name, value]) => [name, String(value)]));
}

export function defaultSettings(): Settings {
  const defaults = Object.entries(settingDefinitions).map(([name, setting]) => [name, setting.default]);
  return Object.fromEntries(defaults) as Settings;
}
