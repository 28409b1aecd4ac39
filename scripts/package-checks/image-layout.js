import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { freePorts } from '../../tools/free-ports.js';
import { attempt, run, withServer } from './processes.js';

function endLinesAsOnWindows(folder) {
  for (const path of readdirSync(folder).map((name) => join(folder, name)))
    writeFileSync(path, readFileSync(path, 'utf8').replace(/\r?\n/g, '\r\n'));
}

/** Runs the Dockerfile's script on only what .dockerignore lets in. `source` lends its install and its build. */
function buildLayout(source, directory) {
  const context = join(directory, 'context');
  const home = join(directory, 'pulsar');
  const admitted = readFileSync(join(source, '.dockerignore'), 'utf8').match(/(?<=^!).+/gm);
  for (const path of [...admitted, 'dist'])
    cpSync(join(source, path), join(context, path), { recursive: true });
  for (const folder of ['image/conf', 'src/image']) endLinesAsOnWindows(join(context, folder));
  symlinkSync(join(source, 'node_modules'), join(context, 'node_modules'));
  const [, script] = /^RUN node (\S+) \/pulsar$/m.exec(readFileSync(join(source, 'Dockerfile'), 'utf8'));
  run(context, process.execPath, [script, home]);
  rmSync(context, { recursive: true });
  return home;
}

/** Only root can become the image's user, and only if that user can reach this Node. */
function imageUser(dockerfile, home) {
  const [uid, gid] = /^USER (\d+):(\d+)$/m.exec(dockerfile).slice(1).map(Number);
  assert.notEqual(uid, 0);
  const canSwitch =
    process.getuid() === 0 && attempt(home, process.execPath, ['-v'], { uid, gid }).status === 0;
  return canSwitch ? { uid, gid } : {};
}

/** Builds the layout, and gives a function that makes the stand-in for a new container of it. */
export function prepareImage(source, directory) {
  const home = buildLayout(source, directory);
  const dockerfile = readFileSync(join(source, 'Dockerfile'), 'utf8');
  const user = imageUser(dockerfile, home);
  const confPaths = readdirSync(join(home, 'conf')).map((file) => join(home, 'conf', file));
  const pristine = new Map(confPaths.map((path) => [path, readFileSync(path)]));

  return async function newContainer(variables = {}) {
    for (const [path, bytes] of pristine) writeFileSync(path, bytes);
    rmSync(join(home, 'data/geminga'), { recursive: true, force: true });
    const [brokerPort, webPort] = await freePorts(2);
    const webUrl = `http://127.0.0.1:${webPort}`;
    const env = {
      PATH: `${home}/bin:${dirname(process.execPath)}:/usr/bin:/bin`,
      PULSAR_PREFIX_bindAddress: '127.0.0.1',
      PULSAR_PREFIX_brokerServicePort: brokerPort,
      PULSAR_PREFIX_webServicePort: webPort,
      ...variables,
    };
    const clientConf = join(home, 'conf/client.conf');
    const urls = readFileSync(clientConf, 'utf8')
      .replace('http://localhost:8080', webUrl)
      .replace('pulsar://localhost:6650', `pulsar://127.0.0.1:${brokerPort}`);
    writeFileSync(clientConf, urls);
    const options = { env, ...user };
    return {
      home,
      webUrl,
      defaultCommand: JSON.parse(/^CMD (.*)$/m.exec(dockerfile)[1]),
      exec: (line) => run(home, '/bin/bash', ['-c', line], options),
      attempt: (line) => attempt(home, '/bin/bash', ['-c', line], options),
      start: ([program, ...args], use) => withServer(home, program, args, options, use),
      async get(path, headers = {}) {
        const response = await fetch(webUrl + path, { headers });
        return { status: response.status, text: await response.text() };
      },
    };
  };
}
