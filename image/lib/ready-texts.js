/** What Quarkus, Testcontainers for Go and Rust, and hand-written containers look for in the log. */
const TEXTS = [
  'Created namespace public/default',
  'Successfully updated the policies on namespace public/default',
  'HTTP Service started at the URL above',
  'messaging service is ready',
];

/** Follows the broker's own announcement, which comes at any log level once the ports are open. */
export function printReadyTextsOnceReady() {
  const { stdout } = process;
  const { write } = stdout;
  stdout.write = (text, ...rest) => {
    const hasRoom = write.call(stdout, text, ...rest);
    if (!String(text).includes('Geminga is ready')) return hasRoom;
    stdout.write = write;
    const msg = `For tools that wait on Pulsar's log: ${TEXTS.join('; ')}`;
    const isJson = String(text).startsWith('{');
    return stdout.write(`${isJson ? JSON.stringify({ level: 'info', time: new Date(), msg }) : msg}\n`);
  };
}
