import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';

const SYNC = Buffer.from('S\0\0\0\x04', 'latin1');
const READY_FOR_QUERY = Buffer.from('Z\0\0\0\x05', 'latin1');

export type Fault =
  /** The statement arrives, and the connection breaks in place of the reply. */
  | 'lose-reply'
  /** The statement arrives without its Sync, and nothing more passes, as when the sender freezes. */
  | 'withhold-sync'
  /** The connection breaks, and the statement never arrives. */
  | 'reset'
  /** The statement waits in the relay for `deliverHeld`, even if its sender dies. No reply passes. */
  | 'hold';

/** A relay in front of the database, which can misbehave. It ends with the test. */
export async function startLink(databaseUrl: string) {
  const target = new URL(databaseUrl);
  const sockets = new Set<Socket>();
  const silenced = new WeakSet<Socket>();
  const traffic = { connections: 0, roundTrips: 0, replyBytes: 0 };
  let delayMs = 0;
  let isDark = false;
  let held: { client: Socket; upstream: Socket; parts: Buffer[] } | undefined;
  let planned: { text: string; fault: Fault; strike(): void } | undefined;

  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host: target.hostname, port: Number(target.port), noDelay: true });
    let losesReply = false;
    traffic.connections++;
    if (isDark) silenced.add(client);
    for (const socket of [client, upstream]) sockets.add(socket.on('error', () => {}));
    client.on('close', () => silenced.has(client) || upstream.destroy());
    upstream.on('close', () => silenced.has(client) || client.destroy());
    upstream.on('data', (data) => {
      traffic.replyBytes += data.length;
      if (data.includes(READY_FOR_QUERY)) traffic.roundTrips++;
      if (losesReply) client.destroy();
      else if (silenced.has(client)) return;
      else if (delayMs > 0) setTimeout(() => client.write(data), delayMs);
      else client.write(data);
    });
    client.on('data', (data) => {
      if (held?.client === client) held.parts.push(data);
      if (silenced.has(client)) return;
      const plan = planned && data.includes(planned.text) ? planned : undefined;
      if (plan) planned = undefined;
      plan?.strike();
      if (plan?.fault === 'reset') client.destroy();
      else if (plan?.fault === 'withhold-sync') {
        upstream.write(data.subarray(0, data.lastIndexOf(SYNC)));
        silenced.add(client);
      } else if (plan?.fault === 'hold') {
        held = { client, upstream, parts: [data] };
        silenced.add(client);
      } else {
        losesReply ||= plan?.fault === 'lose-reply';
        upstream.write(data);
      }
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });

  return {
    url: Object.assign(new URL(databaseUrl), { port: (server.address() as AddressInfo).port }).href,
    traffic,
    /** Makes every later round trip take this much longer. */
    delayBy(milliseconds: number) {
      delayMs = milliseconds;
    },
    /** Strikes the next statement that holds the text, and resolves then. */
    plan: (text: string, fault: Fault) =>
      new Promise<void>((strike) => {
        planned = { text, fault, strike };
      }),
    cancelPlan() {
      planned = undefined;
    },
    /** Resolves with the database's reply to the held statement, and then breaks its connection. */
    async deliverHeld(): Promise<Buffer> {
      if (!held) throw new Error('No statement is held');
      const { client, upstream, parts } = held;
      held = undefined;
      upstream.write(Buffer.concat(parts));
      let reply = Buffer.alloc(0);
      while (!reply.includes(READY_FOR_QUERY))
        reply = Buffer.concat([reply, ...(await once(upstream, 'data'))]);
      client.destroy();
      upstream.destroy();
      return reply;
    },
    /** Swallows everything. The connections of that time stay silent for good. */
    goDark() {
      isDark = true;
      for (const socket of sockets) silenced.add(socket);
    },
    /** Breaks every connection, and leads new ones to another server. */
    redirect(port: number) {
      target.port = String(port);
      for (const socket of sockets) socket.destroy();
    },
    heal() {
      isDark = false;
    },
  };
}
