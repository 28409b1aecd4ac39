import { describe, test } from 'vitest';
import { testBroker } from '../support/test-broker.js';
import { TRANSACTIONS_ON } from '../support/transactions.js';
import { releases, unpack } from './archive.js';
import { expectWhole } from './checks.js';

describe.each(releases())('a data directory of %s', (release) => {
  test.each(['stopped', 'killed'])('is whole and takes new writes, after its broker was %s', async (kind) => {
    const { directory, receipts } = unpack(release, kind);
    const start = () => testBroker({ dataDir: directory, settings: TRANSACTIONS_ON });
    const broker = await start();
    await expectWhole(broker, receipts, () => broker.close().then(start));
  });
});
