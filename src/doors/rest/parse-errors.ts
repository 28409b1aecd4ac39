import { type Server, type ServerResponse, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';

const STATUS_OF_CODE: Readonly<Record<string, number>> = {
  HPE_HEADER_OVERFLOW: 431,
  HPE_CHUNK_EXTENSIONS_OVERFLOW: 413,
  ERR_HTTP_REQUEST_TIMEOUT: 408,
};

/**
 * Node answers bytes that it cannot parse with a 400 at once, which the client takes for the answer to the whole
 * request before them, though that is carried out. Here such a request gets its own answer, and then the socket closes.
 */
export function answerBeforeParseErrors(server: Server): void {
  const unanswered = new WeakMap<Duplex, ServerResponse[]>();
  const failed = new WeakSet<Duplex>();

  server.on('request', ({ socket }, response) => {
    const queue = unanswered.get(socket) ?? [];
    unanswered.set(socket, queue);
    queue.push(response);
    response.once('finish', () => queue.shift());
  });
  server.on('clientError', ({ code = '' }: NodeJS.ErrnoException, socket) => {
    if (!socket.writable) return void socket.destroy();
    // Each further chunk fails again, and in the end the request times out.
    if (failed.has(socket)) return void (code.startsWith('HPE_') || socket.destroy());
    failed.add(socket);
    const close = (): void => void socket.end(() => socket.destroy());
    const last = unanswered.get(socket)?.findLast(({ req, headersSent }) => req.complete || headersSent);
    if (last) return void last.once('finish', close);
    const status = STATUS_OF_CODE[code] ?? 400;
    socket.write(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`);
    socket.destroy();
  });
}
