import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { programPath, startPostgres } from '../../tools/start-postgres.js';
import { adminOf } from '../support/admin.js';
import { type BrokerProcess, spawnProcess, untilReady } from '../support/broker-process.js';
import { scratchDirectory } from '../support/test-broker.js';
import { pack } from './archive.js';
import { fill } from './workload.js';

if (!process.env.CHECKOUT) throw new Error('Set CHECKOUT to the folder of a built release');
const checkout = resolve(process.env.CHECKOUT);
const { version } = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'));

async function fillAndEnd(command, signal) {
  const flags = ['--broker-port', '0', '--web-port', '0', '--set', 'transactionCoordinatorEnabled=true'];
  let broker: BrokerProcess | undefined;
  const start = async () => {
    await broker?.stop();
    broker = await untilReady(
      spawnProcess(process.execPath, [join(checkout, 'dist/cli.js'), ...command, ...flags]),
    );
    await expect.poll(() => adminOf(broker).get('brokers/ready')).toMatchObject({ status: 200 });
    return broker;
  };
  const receipts = await fill(await start(), start);
  await broker.stop(signal);
  return receipts;
}

test.each([
  ['stopped', 'SIGTERM'],
  ['killed', 'SIGKILL'],
])('a %s data directory', async (kind, signal) => {
  const directory = scratchDirectory();
  pack(version, kind, directory, await fillAndEnd(['standalone', '--data-dir', directory], signal));
});

test('a dump of PostgreSQL', async () => {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.stop());
  const receipts = await fillAndEnd(['broker', '--store', postgres.url], 'SIGTERM');
  const directory = scratchDirectory();
  const flags = ['--format', 'custom', '--compress', '0', '--schema', 'geminga'];
  execFileSync(programPath('pg_dump'), [...flags, '--file', join(directory, 'geminga.dump'), postgres.url]);
  pack(version, 'postgres', directory, receipts);
});
