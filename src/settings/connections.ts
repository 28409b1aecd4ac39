import { flag, integer, MAX_TIMER_SECONDS } from './setting-types.js';

export const connectionSettings = {
  keepAliveIntervalSeconds: integer(
    30,
    [0, MAX_TIMER_SECONDS],
    'How often a connection is pinged. One that stays silent until the next ping is closed. 0 turns that off.',
  ),
  brokerMaxConnections: integer(0, [0], 'The most connections to the binary port. 0 means 65,536.'),
  brokerMaxConnectionsPerIp: integer(
    0,
    [0],
    'The most connections from one address to the binary ports. 0 means no limit.',
  ),
  haProxyProtocolEnabled: flag(
    false,
    "Take a client's address from a [PROXY header](../operate/authentication.md#behind-a-load-balancer) on the binary ports.",
  ),
  webServiceHaProxyProtocolEnabled: flag(
    false,
    'The same on the HTTP ports, for REST and WebSocket clients.',
  ),
  maxSocketBufferSizeInMB: integer(
    256,
    [1],
    'What all binary and WebSocket connections may hold between them, half for each direction. Beyond it they take turns, and stalled ones are closed.',
  ),
};
