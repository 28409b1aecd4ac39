import { expect, test } from 'vitest';
import { adminCliOf } from '../support/run-cli.js';
import { DONE, ok, refused, restBroker, TOPICS } from './rest-broker.js';

const TOPIC = `${TOPICS}/t`;
const UNLOAD = 'namespaces/public/default/0x00000000_0x40000000/unload';

test('the property that makes a shadow topic is not supported', async () => {
  const { admin } = await restBroker();
  const properties = { 'PULSAR.SHADOW_SOURCE': 'persistent://public/default/t' };
  const unsupported = refused(501, 'Shadow topics are not supported');
  await admin.put(TOPIC);
  expect(await admin.put(`${TOPICS}/shadow`, properties)).toEqual(unsupported);
  expect(await admin.put(`${TOPICS}/shadow/partitions`, { partitions: 2, properties })).toEqual(unsupported);
  expect(await admin.put(`${TOPIC}/properties`, properties)).toEqual(unsupported);
  expect(await admin.get(TOPICS)).toEqual(ok(['persistent://public/default/t']));
  expect(await admin.get(`${TOPIC}/properties`)).toEqual(ok({}));
});

test('a query parameter that asks for what is not built is not supported', async () => {
  const { admin } = await restBroker();
  await admin.put(TOPIC);
  expect(await admin.put(`${UNLOAD}?destinationBroker=b:8080`)).toEqual(refused(501, 'destinationBroker'));
  // Admin clients send it even when they ask for nothing.
  expect(await admin.put(`${UNLOAD}?destinationBroker=`)).toEqual(DONE);
});

test('the command line drops no flag', async () => {
  const { broker, admin } = await restBroker();
  await admin.put(`${TOPIC}/subscription/s`);
  for (const [command, complaint] of [
    ['topics delete t --deleteSchema=false', 'not supported'],
    ['namespaces unload public/default -b 0x00000000_0x40000000 -d b:8080', 'not supported'],
    ['topics reset-cursor t -s s --time 1h --messageId latest', 'either --time or --messageId'],
    ['topics reset-cursor t -s s --time 1h -e', 'needs --messageId'],
    ['topics expire-messages t -s s -t 1h -e', 'needs --position'],
    ['namespaces set-schema-autoupdate-strategy public/default -d -c Full', 'not both'],
  ]) {
    const { code, stderr } = await adminCliOf(broker)(command);
    expect([code === 0, stderr], command).toEqual([false, expect.stringContaining(complaint)]);
  }
});
