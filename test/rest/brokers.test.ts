import { expect, test } from 'vitest';
import { VERSION } from '../../src/base/version.js';
import { scratchDirectory } from '../support/test-broker.js';
import { DONE, ok, refused, restBroker, TOPICS } from './rest-broker.js';

const STRICT = 'brokers/configuration/strictTopicNameEnabled';

test('the probes answer', async () => {
  const { admin } = await restBroker();
  for (const path of ['health', 'health?topicVersion=V1', 'ready'])
    expect(await admin.get(`brokers/${path}`)).toEqual(ok('ok'));
  expect(await admin.get('/status.html')).toEqual(ok('OK'));
  expect(await admin.get('brokers/version')).toEqual(ok(VERSION));
  expect((await admin.raw('HEAD', '/status.html')).status).toBe(200);
});

test('strict mode is switched while running, and kept across a restart', async () => {
  const dataDir = scratchDirectory();
  const first = await restBroker({ dataDir });
  expect((await first.admin.get('brokers/configuration')).body).toContain('strictTopicNameEnabled');
  expect(await first.admin.put(`${TOPICS}/a,b`)).toEqual(DONE);
  expect(await first.admin.post(`${STRICT}/true`)).toEqual(ok(''));
  expect(await first.admin.put(`${TOPICS}/c,d`)).toEqual(refused(412, 'strictTopicNameEnabled'));
  await first.broker.close();

  const { admin } = await restBroker({ dataDir });
  expect(await admin.get('brokers/configuration/values')).toEqual(ok({ strictTopicNameEnabled: 'true' }));
  expect((await admin.get('brokers/configuration/runtime')).body.strictTopicNameEnabled).toBe('true');
  expect(await admin.put(`${TOPICS}/c,d`)).toEqual(refused(412));
  expect(await admin.put(`${TOPICS}/a,b/subscription/s`)).toEqual(DONE);
  expect(await admin.get(TOPICS)).toEqual(ok(['persistent://public/default/a,b']));
  expect(await admin.delete(`${TOPICS}/a,b`)).toEqual(DONE);
  expect(await admin.delete(STRICT)).toEqual(ok(''));
  expect(await admin.put(`${TOPICS}/c,d`)).toEqual(DONE);
});

test('a wrong setting or value changes nothing', async () => {
  const { admin } = await restBroker();
  expect(await admin.post(`${STRICT}/yes`)).toEqual(refused(412, 'true or false'));
  for (const name of ['webServicePort', 'unknown', '__proto__']) {
    expect(await admin.post(`brokers/configuration/${name}/1`)).toEqual(refused(412, 'non-dynamic'));
    expect(await admin.delete(`brokers/configuration/${name}`)).toEqual(refused(412, 'non-dynamic'));
  }
  expect(await admin.post('brokers/configuration/tlsEnabledWithKeyStore/true')).toEqual(
    refused(412, 'not supported'),
  );
  expect(await admin.get('brokers/configuration/values')).toEqual(ok({}));
});
