import { integer } from './setting-types.js';

const MEBIBYTE = 1024 * 1024;

export const httpSettings = {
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
