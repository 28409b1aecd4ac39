import type { IncomingHttpHeaders } from 'node:http';
import type { BrokerUrls } from '../../cluster/member.js';

/**
 * Whether a browser sent this for a page that is not the broker's own. Other clients send neither header.
 * A page that points its own domain at this machine is stopped earlier, by the gate or for lack of a credential.
 */
export function isCrossSite(headers: IncomingHttpHeaders, urls: BrokerUrls): boolean {
  const site = headers['sec-fetch-site'];
  if (site === 'cross-site' || site === 'same-site') return true;
  if (headers.origin === undefined) return false;
  if (!URL.canParse(headers.origin)) return true;
  const { host, origin } = new URL(headers.origin);
  return host !== headers.host && origin !== urls.webServiceUrl && origin !== urls.webServiceUrlTls;
}
