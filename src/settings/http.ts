import { decimal, dynamic, flag, integer, text } from './setting-types.js';

const MEBIBYTE = 1024 * 1024;
const HOST_PATTERN = /^(\*|(\*\.)?[\w-]+(\.[\w-]+)*\.?)$/;

const requestRate = decimal(100, 'The most requests and WebSocket upgrades in a second, under that limit.');

export const httpSettings = {
  webServiceAllowedHosts: dynamic(
    text(
      '',
      {
        expected: 'names like broker.example.com or *.example.com with commas between, and no scheme or port',
        accepts: (given) => given === '' || given.split(',').every((name) => HOST_PATTERN.test(name.trim())),
      },
      'Further names under which the web ports answer a caller with no credential. `*` is any name.',
    ),
  ),
  httpRequestsLimitEnabled: flag(false, 'Answer 429 beyond `httpRequestsMaxPerSecond`.'),
  httpRequestsMaxPerSecond: {
    ...requestRate,
    expected: 'a number above 0',
    parse: (given: string) => (Number(given) > 0 ? requestRate.parse(given) : undefined),
  },
  maxHttpServerConnections: integer(
    2048,
    [-1],
    'The most connections to the HTTP port, WebSockets included. 0 or less means 65,536.',
  ),
  httpMaxRequestSize: integer(
    -1,
    [-1, 256 * MEBIBYTE],
    'The largest request body, in bytes. 0 or less means 1 MiB.',
  ),
};
