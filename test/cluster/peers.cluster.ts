import { EventEmitter, once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { Peers } from '../../src/cluster/peers.js';
import { Tickets } from '../../src/cluster/tickets.js';
import { numbered } from '../support/wire-client.js';

test('calls to a silent broker are refused beyond a limit, and the rest end when it departs', async () => {
  const sockets: Socket[] = [];
  const silent = createServer((socket) => sockets.push(socket.on('error', () => {})));
  await once(silent.listen({ port: 0, host: '127.0.0.1', backlog: 2048 }), 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    silent.close();
  });
  const brokerId = `127.0.0.1:${(silent.address() as AddressInfo).port}`;
  const member = { id: 1, brokerId, urls: { webServiceUrl: `http://${brokerId}` } };
  const lease = new EventEmitter();
  const peers = new Peers(lease, new Tickets(Buffer.alloc(32)), { isRequired: false });
  const call = () => peers.call(member, { task: 'any', args: {} });

  const waiting = Promise.all(numbered(1024).map(call));
  const refusal = { code: 'unavailable', message: expect.stringContaining('1024 calls are waiting') };
  expect(await call()).toMatchObject([{ error: refusal }]);
  await expect.poll(() => sockets.length).toBe(1024);
  lease.emit('departed', member);
  expect((await waiting).flat()).toMatchObject(Array(1024).fill({ error: { code: 'unavailable' } }));

  void call();
  await expect.poll(() => sockets.length).toBe(1025);
});
