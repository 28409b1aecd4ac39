import { spawn } from 'node:child_process';

const TOOLCHAINS = {
  go: 'Go 1.25 or later',
  gofmt: 'Go 1.25 or later',
  java: 'a JDK, version 17 or later',
  javac: 'a JDK, version 17 or later',
  javap: 'a JDK, version 17 or later',
  mvn: 'Maven 3.8 or later',
  python3: 'Python 3.10 or later, with its venv module',
};

/** Turns a failure to spawn into an error that says what to install. */
export function explainSpawnFailure(command, error) {
  if (error.code !== 'ENOENT' || !(command in TOOLCHAINS)) return error;
  return new Error(`'${command}' is not on the PATH. Install ${TOOLCHAINS[command]}.`);
}

/** Runs a program to its end and gives its standard output. A failure carries all that it printed. */
export function runTool(command, args, options = {}) {
  return new Promise((resolve, reject) => {
    const child = spawn(command, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
    let stdout = '';
    let stderr = '';
    child.stdout.setEncoding('utf8').on('data', (text) => {
      stdout += text;
    });
    child.stderr.setEncoding('utf8').on('data', (text) => {
      stderr += text;
    });
    child.on('error', (error) => reject(explainSpawnFailure(command, error)));
    child.on('close', (code, signal) => {
      if (code === 0) resolve(stdout);
      else
        reject(new Error(`${command} ${args.join(' ')} ended with ${signal ?? code}:\n${stdout}${stderr}`));
    });
  });
}
