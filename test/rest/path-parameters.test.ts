import { expect, test } from 'vitest';
import { adminCliOf } from '../support/run-cli.js';
import { DONE, ok, refused, restBroker, TOPICS } from './rest-broker.js';

const NAMESPACE = 'namespaces/public/default';
const TOPIC = `${TOPICS}/t`;
const subscriptionsOf = async (admin) => (await admin.get(`${TOPIC}/subscriptions`)).body.toSorted();

test('a plus sign in a role is a plus sign, escaped or not', async () => {
  const { admin } = await restBroker();
  await admin.put(TOPIC);
  for (const parent of [NAMESPACE, TOPIC]) {
    await admin.post(`${parent}/permissions/ci%2Bprod%40x.com`, ['produce']);
    expect(await admin.get(`${parent}/permissions`)).toEqual(ok({ 'ci+prod@x.com': ['produce'] }));
    expect(await admin.delete(`${parent}/permissions/ci+prod@x.com`)).toEqual(DONE);
    expect(await admin.get(`${parent}/permissions`)).toEqual(ok({}));
  }
  await admin.post(`${NAMESPACE}/permissions/subscription/a+b%252B`, ['c+d', 'e']);
  await admin.delete(`${NAMESPACE}/permissions/a+b%252B/c+d`);
  expect(await admin.get(`${NAMESPACE}/permissions/subscription`)).toEqual(ok({ 'a+b%2B': ['e'] }));
  expect(await admin.delete(`${NAMESPACE}/permissions/100%`)).toEqual(refused(412, '%25'));
});

test('so it is in a property, a setting and a number', async () => {
  const { admin } = await restBroker();
  await admin.put(`${NAMESPACE}/property/c++/1+1%20%252`);
  expect(await admin.get(`${NAMESPACE}/properties`)).toEqual(ok({ 'c++': '1+1 %2' }));
  await admin.post('brokers/configuration/superUserRoles/ci+prod');
  expect(await admin.get('brokers/configuration/values')).toEqual(ok({ superUserRoles: 'ci+prod' }));
  await admin.put(`${TOPIC}/subscription/s`);
  expect(await admin.post(`${TOPIC}/subscription/s/skip/+1`)).toEqual(DONE);
});

test("a namespace's routes decode a subscription once, so they take no other in its place", async () => {
  const { broker, admin } = await restBroker();
  for (const twice of ['a%252Bb', 'a%2520b', 'c%252541', 'cA'])
    await admin.put(`${TOPIC}/subscription/${twice}`);
  await admin.post(`${NAMESPACE}/unsubscribe/a+b`);
  await adminCliOf(broker)('namespaces unsubscribe public/default --sub c%41');
  expect(await subscriptionsOf(admin)).toEqual(['a b', 'cA']);
});

test("a subscription's dispatch rate is form-decoded once, and the command line agrees", async () => {
  const { broker, admin } = await restBroker();
  await admin.put(TOPIC);
  await adminCliOf(broker)('topicPolicies set-subscription-dispatch-rate t -s a+b -md 3');
  expect((await admin.get(`${TOPIC}/a%2Bb/dispatchRate`)).body.dispatchThrottlingRateInMsg).toBe(3);
  expect(await admin.get(`${TOPIC}/a+b/dispatchRate`)).toEqual(ok(''));
});
