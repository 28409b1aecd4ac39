import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { connect as connectTls } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { connected, topicPath } from '../support/connected.js';
import { testBroker } from '../support/test-broker.js';
import { upgradeAnswer, webSocketClient } from '../support/websocket-client.js';
import { WireClient, wireClient } from '../support/wire-client.js';
import { pemPath, TLS } from './credentials.js';

const ca = readFileSync(pemPath('ca'));
const textHeader = (host, port = 4000) => `PROXY TCP4 ${host} 192.0.2.100 ${port} 6650\r\n`;

/** `kind` is the version and command, then the family and transport. All is in hexadecimal. */
function binaryHeader(kind, body) {
  const length = (body.length / 2).toString(16).padStart(4, '0');
  return Buffer.from(`0d0a0d0a000d0a515549540a${kind}${length}${body}`, 'hex');
}

async function dial(url) {
  const socket = connect({ host: '127.0.0.1', port: Number(new URL(url).port), noDelay: true });
  onTestFinished(() => void socket.destroy());
  await once(socket, 'connect');
  return socket.on('error', () => {});
}

/** The header leaves in one packet with what the client writes next. */
async function dialWith(url, header) {
  const socket = await dial(url);
  socket.cork();
  socket.write(header);
  setImmediate(() => socket.uncork());
  return socket;
}

async function shakeHands(socket) {
  const client = new WireClient(socket);
  await client.connect({}).catch((error) => {
    throw new Error(client.frames[0]?.message ?? error.message);
  });
  return client;
}

async function addressSeen(admin, socket) {
  const producer = await (await shakeHands(socket)).producer('x');
  const { publishers } = (await admin.get(`${topicPath('x')}/stats`)).body;
  await producer.close();
  return publishers[0].address.replace(/^\//, '');
}

test('an address has a limited number of connections, over both binary ports', async () => {
  const broker = await testBroker({ settings: { ...TLS, brokerMaxConnectionsPerIp: 2 } });
  const first = await wireClient(broker);
  await shakeHands(connectTls({ socket: await dial(broker.serviceUrlTls), host: '127.0.0.1', ca }));
  const silent = new WireClient(await dial(broker.serviceUrl));
  await expect(shakeHands(await dial(broker.serviceUrl))).rejects.toThrow(
    'Reached the maximum number of connections on address 127.0.0.1',
  );
  await silent.closed;
  await first.ping();
  first.socket.destroy();
  await expect.poll(() => wireClient(broker).then(Boolean, () => false)).toBe(true);
});

test('stats show the address in a PROXY header of either version, however it is cut up', async () => {
  const { broker, admin } = await connected({ haProxyProtocolEnabled: true });
  const ipv6 = `20010db8${'0'.repeat(23)}7`;
  for (const [header, address] of [
    [textHeader('192.0.2.1'), '192.0.2.1:4000'],
    ['PROXY TCP6 2001:DB8:0::1 ::1 65535 6650\r\n', '2001:db8::1:65535'],
    [binaryHeader('2111', 'c0000202c00002640fa019fa'), '192.0.2.2:4000'],
    [binaryHeader('2121', `${ipv6}${ipv6}0fa119fa04000200ff`), '2001:db8::7:4001'],
    ['PROXY UNKNOWN\r\n'],
    [binaryHeader('2011', 'c0000202c00002640fa019fa')],
    [''],
  ]) {
    const [whole, trickled] = [await dialWith(broker.serviceUrl, header), await dial(broker.serviceUrl)];
    for (const byte of Buffer.from(header)) await nextTurn(trickled.write(Buffer.of(byte)));
    for (const socket of [whole, trickled])
      expect(await addressSeen(admin, socket)).toBe(address ?? `127.0.0.1:${socket.localPort}`);
  }
});

test('a malformed PROXY header closes its connection, and so does any header without the setting', async () => {
  const broker = await testBroker({ settings: { haProxyProtocolEnabled: true } });
  const malformed = [
    textHeader('192.0.2'),
    textHeader('::1'),
    textHeader('192.0.2.1', 70_000),
    `PROXY ${'x'.repeat(200)}`,
    binaryHeader('3111', ''),
    binaryHeader('2111', 'c0000202'),
    textHeader('192.0.2.1') + textHeader('192.0.2.2'),
  ];
  for (const header of malformed)
    await expect(shakeHands(await dialWith(broker.serviceUrl, header))).rejects.toThrow('closed');
  expect(broker.logs.filter(({ reason }) => reason?.includes('PROXY'))).toHaveLength(malformed.length - 1);
  const { serviceUrl } = await testBroker();
  await expect(shakeHands(await dialWith(serviceUrl, textHeader('192.0.2.1')))).rejects.toThrow('closed');
});

test('under TLS the header comes before the handshake or after it, but not both', async () => {
  const { broker, admin } = await connected({ ...TLS, haProxyProtocolEnabled: true });
  const secured = async (outer, inner) => {
    const carrier = await dial(broker.serviceUrlTls);
    carrier.write(outer);
    const socket = connectTls({ socket: carrier, host: '127.0.0.1', ca });
    socket.write(inner);
    return socket;
  };
  expect(await addressSeen(admin, await secured(textHeader('192.0.2.1'), ''))).toBe('192.0.2.1:4000');
  expect(await addressSeen(admin, await secured('', textHeader('192.0.2.2')))).toBe('192.0.2.2:4000');
  await expect(shakeHands(await secured(textHeader('192.0.2.1'), textHeader('192.0.2.2')))).rejects.toThrow();
});

test('limits count the announced address, of binary and WebSocket clients alike', async () => {
  const broker = await testBroker({
    settings: {
      haProxyProtocolEnabled: true,
      webServiceHaProxyProtocolEnabled: true,
      brokerMaxConnectionsPerIp: 1,
      maxSameAddressProducersPerTopic: 1,
    },
  });
  const from = async (host) => shakeHands(await dialWith(broker.serviceUrl, textHeader(host)));
  await (await from('192.0.2.1')).producer('x');
  await from('192.0.2.2');
  await expect(from('192.0.2.1')).rejects.toThrow('on address 192.0.2.1');

  const path = `/ws/v2/producer/${topicPath('x')}`;
  const via = async (host) => {
    const socket = await dialWith(broker.webServiceUrl, textHeader(host));
    return { createConnection: () => socket };
  };
  const producer = await webSocketClient(broker, path, await via('192.0.2.3'));
  expect(await producer.publish(['a'])).toMatchObject([{ result: 'ok' }]);
  for (const host of ['192.0.2.1', '192.0.2.3'])
    expect((await upgradeAnswer(broker, path, await via(host))).message).toMatch(/same address/i);
});
