import { onTestFinished } from 'vitest';
import { silentLogger } from '../../src/base/logger.js';
import { apiOf } from '../../src/broker/api/broker-api.js';
import { Broker } from '../../src/broker/broker.js';
import { createBinaryServer } from '../../src/doors/binary/binary-server.js';
import { Listener } from '../../src/server/listener.js';
import { defaultSettings } from '../../src/settings/definitions.js';
import { createMemoryStorage } from '../../src/storage/memory/memory-storage.js';
import { wireClient } from '../support/wire-client.js';

/** A deduplicating broker whose every commit goes through `faults.commit(change, write)`. */
export async function withFaults(storage = createMemoryStorage()) {
  const faults = { commit: (_change, write) => write() };
  const openLog = async (logId) => {
    const log = await storage.openLog(logId);
    const write = log.commit.bind(log);
    return Object.assign(log, { commit: (change) => faults.commit(change, () => write(change)) });
  };
  const settings = {
    ...defaultSettings(),
    brokerDeduplicationEnabled: true,
    transactionCoordinatorEnabled: true,
  };
  const broker = await Broker.open({ catalog: storage.catalog, openLog }, settings, silentLogger);
  const listener = new Listener(createBinaryServer(apiOf(broker)));
  const port = await listener.listen('127.0.0.1', 0, 'port', () => {});
  onTestFinished(() => broker.close().then(() => listener.close()));
  return { broker, faults, client: await wireClient({ serviceUrl: `pulsar://127.0.0.1:${port}` }) };
}
