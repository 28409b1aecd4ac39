import { expect, test } from 'vitest';
import { adminCliOf } from '../support/run-cli.js';
import { DONE, ok, restBroker, TOPICS } from './rest-broker.js';

const NAMESPACE = 'namespaces/public/default';
const TOPIC = `${TOPICS}/t`;

test("schemaValidationEnforced, as applied, is on while the broker's setting is", async () => {
  const { broker, admin } = await restBroker({ settings: { isSchemaValidationEnforced: true } });
  await admin.put(TOPIC);
  for (const parent of [NAMESPACE, TOPIC]) {
    const path = `${parent}/schemaValidationEnforced`;
    expect(await admin.get(`${path}?applied=true`)).toEqual(ok(true));
    await admin.post(path, false);
    expect(await admin.get(`${path}?applied=true`)).toEqual(ok(true));
    expect(await admin.get(path)).toEqual(ok(false));
  }
  const { stdout } = await adminCliOf(broker)('namespaces get-schema-validation-enforce public/default -ap');
  expect(stdout).toBe('true\n');
});

test('both backlog quotas are applied, each from the level that sets it', async () => {
  const { admin } = await restBroker({ settings: { backlogQuotaDefaultLimitSecond: 60 } });
  await admin.put(TOPIC);
  await admin.post(`${NAMESPACE}/backlogQuota`, { limitSize: 100, policy: 'producer_exception' });
  expect((await admin.get(`${TOPIC}/backlogQuotaMap?applied=true`)).body).toMatchObject({
    destination_storage: { limitSize: 100, policy: 'producer_exception' },
    message_age: { limitTime: 60, policy: 'producer_request_hold' },
  });
  expect(await admin.get(`${TOPIC}/backlogQuotaMap`)).toEqual(ok({}));
});

test("-1 for a count in a new namespace leaves it to the broker's setting", async () => {
  const { admin } = await restBroker({ settings: { maxProducersPerTopic: 7 } });
  const counts = [
    ...['max_producers_per_topic', 'max_consumers_per_topic', 'max_consumers_per_subscription'],
    ...['max_subscriptions_per_topic', 'max_topics_per_namespace', 'max_unacked_messages_per_consumer'],
    ...['max_unacked_messages_per_subscription', 'compaction_threshold'],
    ...['subscription_expiration_time_minutes', 'deduplicationSnapshotIntervalSeconds'],
  ];
  const document = Object.fromEntries(counts.map((field) => [field, -1]));
  expect(await admin.put('namespaces/public/n', document)).toEqual(DONE);
  await admin.put('persistent/public/n/t');
  expect(await admin.get('persistent/public/n/t/maxProducers?applied=true')).toEqual(ok(7));
  expect((await admin.post('namespaces/public/n/maxProducersPerTopic', -1)).status).toBe(412);
  expect((await admin.put('namespaces/public/ttl', { message_ttl_in_seconds: -1 })).status).toBe(412);
});
