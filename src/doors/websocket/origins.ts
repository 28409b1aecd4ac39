import type { IncomingHttpHeaders } from 'node:http';

function parseUrl(text: string): URL | undefined {
  return URL.canParse(text) ? new URL(text) : undefined;
}

function isLoopback(hostname: string): boolean {
  return /^(.+\.)?localhost$|^127\.\d+\.\d+\.\d+$|^\[::1\]$/.test(hostname);
}

function isListed({ protocol, host }: URL, allowedOrigins: string): boolean {
  return allowedOrigins.split(',').some((entry) => {
    const listed = parseUrl(entry.trim());
    return listed?.protocol === protocol && listed.host === host;
  });
}

/** Browsers let any page open a WebSocket to any host, and leave it to the server to check where the page is from. */
export function isAllowedOrigin(
  headers: IncomingHttpHeaders,
  webServiceUrl: string,
  allowedOrigins: string,
): boolean {
  if (headers.origin === undefined || allowedOrigins === '*') return true;
  const origin = parseUrl(headers.origin);
  if (!origin) return false;
  const { hostname } = origin;
  if (isListed(origin, allowedOrigins) || isLoopback(hostname)) return true;
  if (hostname === parseUrl(webServiceUrl)?.hostname) return true;
  // A page that points its own domain at this machine is stopped by the gate, or for lack of a credential.
  return hostname === parseUrl(`http://${headers.host}`)?.hostname;
}
