import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { configFile, scratchDirectory } from '../settings/scratch-directory.js';
import { spawnBroker, spawnCli, spawnProcess, untilReady } from '../support/broker-process.js';

const FREE_PORTS = ['--broker-port', '0', '--web-port', '0'];
const CLEAN_EXIT = { code: 0, signal: null };

async function clustersOf({ webServiceUrl }) {
  return (await fetch(`${webServiceUrl}/admin/v2/clusters`)).json();
}

describe('starting', () => {
  test('prints URLs on loopback, and keeps data under the working directory', async () => {
    const cwd = scratchDirectory();
    const broker = await spawnBroker([], { cwd });
    expect(broker.serviceUrl).toMatch(/^pulsar:\/\/127\.0\.0\.1:\d+$/);
    expect(await clustersOf(broker)).toEqual(['standalone']);
    expect(existsSync(join(cwd, 'data/geminga'))).toBe(true);
  });

  test('writes nothing with --in-memory', async () => {
    const cwd = scratchDirectory();
    await (await spawnBroker(['--in-memory'], { cwd })).stop();
    expect(readdirSync(cwd)).toEqual([]);
  });

  test('prints only JSON on request, with both URLs in one record', async () => {
    const broker = await spawnBroker(['--in-memory', '--log-format', 'json', '--set', 'numIOThreads=1']);
    await broker.stop();
    const { serviceUrl, webServiceUrl } = broker;
    expect(JSON.parse(broker.stdout())).toMatchObject({ serviceUrl, webServiceUrl });
    const records = broker.stderr().trimEnd().split('\n');
    expect(records.map((line) => JSON.parse(line))).toContainEqual(
      expect.objectContaining({ keys: ['numIOThreads'] }),
    );
  });

  test.each([
    ['--broker-port', 'serviceUrl'],
    ['--web-port', 'webServiceUrl'],
  ])('fails in one line when its %s is in use', async (flag, url) => {
    const { port } = new URL((await spawnBroker(['--in-memory']))[url]);
    const second = spawnCli(['standalone', '--in-memory', '--log-level', 'warn', ...FREE_PORTS, flag, port]);
    expect((await second.exited).code).toBe(1);
    expect(second.output()).toMatch(new RegExp(`^error: .*${port}.*\n$`));
  });

  test('is refused a directory until its broker is killed', async () => {
    const args = ['--data-dir', scratchDirectory(), '--log-level', 'warn'];
    const first = await spawnBroker(args);
    await expect(spawnBroker(args)).rejects.toThrow(/ended with 1 before it was ready:\nerror: .*\n$/);
    expect(await first.stop('SIGKILL')).toEqual({ code: null, signal: 'SIGKILL' });
    expect(await clustersOf(await spawnBroker(args))).toEqual(['standalone']);
  });
});

describe('settings', () => {
  const env = { PULSAR_PREFIX_clusterName: 'environment' };

  test.each([
    ['file', [], {}],
    ['environment', [], env],
    ['command-line', ['--set', 'clusterName=command-line'], env],
  ])('come from the %s when nothing later overrules it', async (winner, args, env) => {
    const config = configFile('clusterName=file\nwebServicePort=overruled\n');
    const broker = await spawnBroker(['--in-memory', ...args, '--config', config], { env });
    expect(await clustersOf(broker)).toEqual([winner]);
  });

  test('with no meaning are listed once, without values, and unknown ones get a warning', async () => {
    const config = configFile('tlsKeyStorePassword=hunter2\nnumIOThreads=\nstreamingDispatch=hunter2\n');
    const broker = await spawnBroker(['--in-memory', '--config', config, '--set', 'numIOThreads=2']);
    await broker.stop();
    expect(broker.output().match(/.*numIOThreads.*/g)).toEqual([
      expect.stringContaining('keys=tlsKeyStorePassword,numIOThreads'),
    ]);
    expect(broker.output()).toMatch(/WARN +Ignoring an unknown setting key=streamingDispatch .*conf:3/);
    expect(broker.output()).not.toContain('hunter2');
  });

  test('that are nearly spelt stop the start', async () => {
    const config = configFile('PULSAR_PREFIX_authenticationEnabled=true\n');
    const broker = spawnCli(['standalone', '--in-memory', ...FREE_PORTS, '--config', config]);
    expect(await broker.exited).toMatchObject({ code: 1 });
    expect(broker.stderr()).toMatch(/Write authenticationEnabled=VALUE, or remove it \(from .*conf:1\)/);
  });

  test.each([
    ['0.0.0.0', true],
    ['127.0.0.1', false],
  ])('warn of the missing authentication on %s: %s', async (address, warns) => {
    const broker = await spawnBroker(['--in-memory', '--bind', address]);
    await broker.stop();
    expect(broker.stderr().includes('no authentication')).toBe(warns);
  });
});

// Windows can only kill a process, and has no named pipes in its file system.
describe.skipIf(process.platform === 'win32')('stopping', () => {
  test.each(['SIGTERM', 'SIGINT'])('is clean on %s', async (signal) => {
    const broker = await spawnBroker(['--data-dir', scratchDirectory()]);
    await clustersOf(broker);
    expect(await broker.stop(signal)).toEqual(CLEAN_EXIT);
  });

  test('is clean during start-up', async () => {
    const pipePath = join(scratchDirectory(), 'standalone.conf');
    execFileSync('mkfifo', [pipePath]);
    const broker = spawnCli(['standalone', '--in-memory', ...FREE_PORTS, '--config', pipePath]);
    // This returns once the broker is reading its settings, and it cannot go on until the pipe is closed.
    const pipe = await open(pipePath, 'w');
    const exited = broker.stop();
    await pipe.close();
    expect(await exited).toEqual(CLEAN_EXIT);
    expect(broker.stdout()).toBe('');
  });

  test('is clean when nobody reads its output', async () => {
    const broker = await spawnBroker(['--in-memory']);
    broker.child.stdout.destroy();
    broker.child.stderr.destroy();
    expect(await broker.stop()).toEqual(CLEAN_EXIT);
  });

  test('is clean when standard output was closed before it was ready', async () => {
    const broker = spawnCli(['standalone', '--in-memory', ...FREE_PORTS, '--bind', '0.0.0.0']);
    broker.child.stdout.destroy();
    // The warning and the URLs are written in one go, so the failed write comes before the signal.
    await expect.poll(broker.stderr).toContain('no authentication');
    expect(await broker.stop()).toEqual(CLEAN_EXIT);
  });

  test('is clean through npm start, which passes flags on', async () => {
    const npm = spawnProcess('npm', [
      'start',
      '--',
      '--in-memory',
      ...FREE_PORTS,
      '--set',
      'clusterName=east',
    ]);
    // Runs before the usual SIGKILL, which npm could not pass on to the broker.
    onTestFinished(async () => void (await npm.stop()));
    expect(await clustersOf(await untilReady(npm))).toEqual(['east']);
    expect(await npm.stop()).toEqual(CLEAN_EXIT);
  });
});
