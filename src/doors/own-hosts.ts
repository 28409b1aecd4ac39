import { isIP } from 'node:net';
import type { BrokerUrls } from '../broker/api/index.js';
import type { Settings } from '../settings/definitions.js';
import { parseListeners } from '../settings/listeners.js';

const HOST_HEADER = /^(?:\[([\da-f:.]+)(?:%[\w.%-]+)?\]|([\w-]+(?:\.[\w-]+)*)\.?)(?::\d*)?$/i;
const RESERVED_NAME = /\.(localhost|local|internal|svc|home\.arpa)$/;
/** A public top-level domain is all letters, or Punycode. Compose and Kubernetes make names that end otherwise. */
const PUBLIC_ENDING = /\.([a-z]+|xn--[\w-]*)$/;

export interface HostScope {
  readonly settings: { readonly current: Settings };
  readonly urls: BrokerUrls;
}

/** The name or address in a `Host` header, in lower case. Undefined if the header is malformed. */
export function hostNameOf(host: string): string | undefined {
  const [, address, name] = HOST_HEADER.exec(host) ?? [];
  return (address ?? name)?.toLowerCase();
}

function configuredNames({ settings, urls }: HostScope): (string | undefined)[] {
  const { advertisedListeners, bindAddress, webServiceAllowedHosts } = settings.current;
  const listeners = [...(parseListeners(advertisedListeners)?.values() ?? [])];
  const advertised = [urls.webServiceUrl, ...listeners.flatMap((each): string[] => Object.values(each))];
  return [
    ...[bindAddress, ...advertised].map((url) => hostNameOf(url.replace(/^.*\/\//, ''))),
    ...webServiceAllowedHosts.split(',').map((entry) => entry.trim().toLowerCase().replace(/\.$/, '')),
  ];
}

/** Whether no outsider could have pointed this `Host` at the broker, as a page does in DNS rebinding. */
export function isOwnHost(host: string, scope: HostScope): boolean {
  const name = hostNameOf(host);
  if (name === undefined) return false;
  if (isIP(name) !== 0 || RESERVED_NAME.test(name) || !PUBLIC_ENDING.test(name)) return true;
  return configuredNames(scope).some((own) =>
    own?.startsWith('*') ? name.endsWith(own.slice(1)) : own === name,
  );
}
