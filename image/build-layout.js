// Builds what the image holds in /pulsar, as a plain directory: node image/build-layout.js DIRECTORY
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join, resolve } from 'node:path';
import { readJson, root } from '../scripts/checkout.js';

/** These are links, because Node goes by the name of the target, and would refuse a module named .py. */
const COMMANDS = {
  pulsar: 'pulsar.js',
  'pulsar-admin': 'pulsar-admin.js',
  'pulsar-client': 'pulsar-client.js',
  'apply-config-from-env.py': 'apply-config-from-env.js',
  geminga: 'dist/cli.js',
};

/** Each becomes a script in lib/ that runs the command of that name from src/image/. */
const SCRIPTS = ['pulsar', 'pulsar-admin', 'pulsar-client', 'apply-config-from-env'];

function refuse(message) {
  console.error(message);
  process.exit(2);
}

if (process.argv.length !== 3) refuse('Usage: node image/build-layout.js DIRECTORY');
const home = resolve(process.argv[2]);
if (existsSync(home) && readdirSync(home).length > 0) refuse(`Cannot build in '${home}': it is not empty`);

await import('../scripts/build.js');
// Imported this late because esbuild may only just have been installed.
const { confFiles } = await import('./conf-files.js');

const copy = (from, to) => cpSync(join(root, from), join(home, to), { recursive: true, dereference: true });
const built = Object.keys(readJson('dist/.build.json').files);
const runtimePackages = Object.entries(readJson('package-lock.json').packages)
  .filter(([path, { dev }]) => path !== '' && !dev && existsSync(join(root, path)))
  .map(([path]) => path);

for (const folder of ['bin', 'conf', 'data', 'lib']) mkdirSync(join(home, folder), { recursive: true });
copy('LICENSE', 'LICENSE');
// A checkout on Windows may have CRLF, which a shell script that edits the file does not expect.
const clientConf = readFileSync(join(root, 'image/conf/client.conf'), 'utf8');
writeFileSync(join(home, 'conf/client.conf'), clientConf.replaceAll('\r\n', '\n'));
for (const name of SCRIPTS) {
  const call = `import { runCommand } from './dist/image.js';\n\nawait runCommand('${name}');`;
  writeFileSync(join(home, 'lib', `${name}.js`), `#!/usr/bin/env node\n${call}\n`);
}
for (const path of ['package.json', ...built, ...runtimePackages]) copy(path, join('lib', path));
for (const [path, text] of await confFiles()) writeFileSync(join(home, path), text);

// The modes must not depend on the umask of whoever cloned. The image's user writes through its group.
for (const entry of readdirSync(home, { recursive: true, withFileTypes: true })) {
  chmodSync(join(entry.parentPath ?? entry.path, entry.name), entry.isDirectory() ? 0o755 : 0o644);
}
for (const folder of ['.', 'conf', 'data']) chmodSync(join(home, folder), 0o775);
for (const file of readdirSync(join(home, 'conf'))) chmodSync(join(home, 'conf', file), 0o664);
for (const [name, target] of Object.entries(COMMANDS)) {
  chmodSync(join(home, 'lib', target), 0o755);
  symlinkSync(`../lib/${target}`, join(home, 'bin', name));
}
