import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'vitest';
import { programPath } from '../../tools/start-postgres.js';
import { releases, unpack } from '../releases/archive.js';
import { expectWhole } from '../releases/checks.js';
import { TRANSACTIONS_ON } from '../support/transactions.js';
import { member } from './brokers.js';
import { freshDatabase } from './database.js';

test.each(releases())('a database of %s is whole and takes new writes', async (release) => {
  const { directory, receipts } = unpack(release, 'postgres');
  const store = await freshDatabase();
  const flags = ['--no-owner', '--single-transaction', '--dbname', store];
  execFileSync(programPath('pg_restore'), [...flags, join(directory, 'geminga.dump')]);
  const start = () => member(store, TRANSACTIONS_ON);
  const broker = await start();
  await expectWhole(broker, receipts, () => broker.close().then(start));
});
