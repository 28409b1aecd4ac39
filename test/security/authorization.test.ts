import { describe, expect, it, vi } from 'vitest';
import { AccessControl } from '../../src/admission/access-control.js';
import { testBroker } from '../support/test-broker.js';
import { doorsAs, securedBroker, securedSettings } from './secured-fixture.js';

const { as } = securedBroker({ authorizationAllowWildcardsMatching: true });
const BOTH = ['produce', 'consume'];
const REFUSED = { code: 'AuthorizationError' };
let tenants = 0;

/** A new tenant whose admin is `boss`, with a namespace and the topics `a` and `b`. */
async function tenancy() {
  const tenant = `t${tenants++}`;
  const namespace = `namespaces/${tenant}/ns`;
  const { must } = as('root');
  const path = (local) => `persistent/${tenant}/ns/${local}`;
  await must('PUT', `tenants/${tenant}`, { adminRoles: ['boss'], allowedClusters: ['standalone'] });
  await must('PUT', namespace);
  for (const local of ['a', 'b']) await must('PUT', path(local));
  return {
    tenant,
    namespace,
    path,
    must,
    name: (local) => `persistent://${tenant}/ns/${local}`,
    grant: (role, actions, on = namespace) => must('POST', `${on}/permissions/${role}`, actions),
  };
}

/** Whether each is allowed, which the doors that offer it must agree on. */
async function abilities(role, path, subscription = 'sub') {
  const doors = as(role);
  const client = await doors.wire();
  const topic = path.replace('/', '://');
  const passes = (request) =>
    request.then(
      () => true,
      (error) => (error.code === REFUSED.code ? false : error.code),
    );
  const allowed = ({ status }) => status < 300 || (status === 403 ? false : status);
  const agreed = (...answers) => (new Set(answers).size === 1 ? answers[0] : answers);
  return {
    lookup: agreed(
      await passes(client.request('lookup', { topic })),
      await passes(client.request('partitionedMetadata', { topic })),
      allowed(await doors.rest('GET', `/lookup/v2/topic/${path}`)),
      allowed(await doors.rest('GET', `${path}/partitions`)),
      allowed(await doors.rest('GET', `${path}/stats`)),
    ),
    produce: agreed(
      await passes(client.producer(topic)),
      allowed(await doors.upgrade(`/ws/v2/producer/${path}`)),
    ),
    consume: agreed(
      await passes(client.consumer(topic, { subscription, type: 'Shared' })),
      allowed(await doors.upgrade(`/ws/v2/consumer/${path}/${subscription}?subscriptionType=Shared`)),
      allowed(await doors.rest('POST', `${path}/subscription/${subscription}/skip_all`)),
    ),
    administer: allowed(await doors.rest('GET', `${path}/permissions`)),
  };
}

const NOTHING = { lookup: false, produce: false, consume: false, administer: false };
const PRODUCER = { ...NOTHING, lookup: true, produce: true };
const CONSUMER = { ...NOTHING, lookup: true, consume: true };
const EVERYTHING = { lookup: true, produce: true, consume: true, administer: true };

describe('grants', () => {
  it('on a namespace hold for its topics, and for no other namespace', async () => {
    const [{ path, grant, namespace }, other] = [await tenancy(), await tenancy()];
    await grant('writer', ['produce']);
    await grant('reader', ['consume']);
    await grant('runner', ['functions']);
    expect(await abilities('writer', path('a'))).toEqual(PRODUCER);
    expect(await abilities('reader', path('a'))).toEqual(CONSUMER);
    expect(await abilities('runner', path('a'))).toEqual(NOTHING);
    expect(await abilities('writer', other.path('a'))).toEqual(NOTHING);
    for (const [method, route, status] of [
      ['GET', `${namespace}/topics`, 200],
      ['GET', `${namespace}/bundles`, 200],
      ['GET', namespace, 403],
      ['POST', `${namespace}/clearBacklog`, 403],
      ['GET', `${path('a')}/examinemessage`, 403],
      ['PUT', path('new'), 403],
      ['DELETE', path('b'), 403],
    ])
      expect((await as('writer').rest(method, route)).status, `${method} ${route}`).toBe(status);
  });

  it('on a topic hold for it and its partitions alone', async () => {
    const { path, grant, must, namespace } = await tenancy();
    await must('PUT', `${path('p')}/partitions`, 2);
    await grant('app', ['produce'], path('a'));
    await grant('app', ['consume'], path('p'));
    expect(await abilities('app', path('a'))).toEqual(PRODUCER);
    expect(await abilities('app', path('p-partition-1'))).toEqual(CONSUMER);
    expect(await abilities('app', path('b'))).toEqual(NOTHING);
    expect((await as('app').rest('GET', `${namespace}/topics`)).status).toBe(403);
  });

  it('on a subscription keep it for the roles that they name', async () => {
    const { path, grant, must, namespace } = await tenancy();
    for (const role of ['owner', 'other']) await grant(role, ['consume']);
    await must('POST', `${namespace}/permissions/subscription/sub`, ['owner', 'stranger']);
    expect(await abilities('owner', path('a'))).toEqual(CONSUMER);
    expect(await abilities('other', path('a'))).toEqual({ ...NOTHING, lookup: true });
    expect(await abilities('other', path('a'), 'free')).toEqual(CONSUMER);
    expect(await abilities('stranger', path('a'))).toEqual(NOTHING);
    expect((await as('other').rest('POST', `${namespace}/clearBacklog/sub`)).status).toBe(403);
    expect((await as('other').rest('PUT', `${path('b')}/subscription/sub`)).status).toBe(403);
  });

  it('under Prefix need a subscription that begins with the role', async () => {
    const { path, grant, must, namespace } = await tenancy();
    await grant('app', ['consume']);
    await must('POST', `${namespace}/subscriptionAuthMode`, 'Prefix');
    expect(await abilities('app', path('a'), 'app-1')).toEqual(CONSUMER);
    expect(await abilities('app', path('a'), 'sub')).toEqual({ ...NOTHING, lookup: true });
    expect((await as('app').upgrade(`/ws/v2/reader/${path('a')}`)).status).toBe(101);
  });

  it('match a wildcard at either end, if the setting allows', async () => {
    const { path, grant } = await tenancy();
    await grant('team.*', ['produce']);
    await grant('*.audit', ['consume']);
    expect(await abilities('team.x', path('a'))).toEqual(PRODUCER);
    expect(await abilities('x.audit', path('a'))).toEqual(CONSUMER);
    expect(await abilities('x.team.audit.x', path('a'))).toEqual(NOTHING);
    const exact = await testBroker({ settings: securedSettings });
    await doorsAs(exact, 'root').must('POST', 'namespaces/public/default/permissions/team.*', BOTH);
    expect((await doorsAs(exact, 'team.x').rest('GET', 'namespaces/public/default/topics')).status).toBe(403);
  });

  it('are needed for the dead-letter topic of a WebSocket consumer', async () => {
    const { path, grant, must } = await tenancy();
    const consumer = `/ws/v2/consumer/${path('a')}/s?subscriptionType=Shared&maxRedeliverCount=1`;
    await grant('app', ['consume']);
    expect(await as('app').upgrade(consumer)).toEqual({
      status: 403,
      message: expect.stringContaining('a-s-DLQ'),
    });
    await must('PUT', path('a-s-DLQ'));
    await grant('app', ['produce'], path('a-s-DLQ'));
    expect((await as('app').upgrade(consumer)).status).toBe(101);
  });

  it("are needed for a producer's initial subscription", async () => {
    const { name, path, grant } = await tenancy();
    await grant('app', ['produce']);
    const client = await as('app').wire();
    await expect(client.producer(name('a'), { initialSubscriptionName: 's' })).rejects.toMatchObject(REFUSED);
    expect((await as('root').rest('GET', `${path('a')}/subscriptions`)).body).toEqual([]);
  });
});

describe('admins', () => {
  it('of a tenant may do all within it, and super users all', async () => {
    const { path, name, tenant, namespace } = await tenancy();
    expect(await abilities('boss', path('a'))).toEqual(EVERYTHING);
    expect(await abilities('root', path('a'))).toEqual(EVERYTHING);
    expect(await abilities('boss', 'persistent/public/default/a')).toEqual(NOTHING);
    const grantOn = (topic) => [{ topic, role: 'app', actions: BOTH }];
    for (const [status, method, route, body] of [
      [204, 'PUT', `namespaces/${tenant}/more`],
      [200, 'GET', `namespaces/${tenant}`],
      [200, 'GET', 'clusters'],
      [204, 'POST', `${namespace}/publishRate`, { publishThrottlingRateInMsg: 5 }],
      [204, 'POST', 'namespaces/grantPermissionsOnTopics', grantOn(name('a'))],
      [403, 'POST', 'namespaces/grantPermissionsOnTopics', grantOn('persistent://public/default/a')],
      [403, 'PUT', 'namespaces/public/more'],
      [403, 'GET', 'namespaces/public/missing/retention'],
      [404, 'GET', 'namespaces/missing/ns/retention'],
      [403, 'POST', `tenants/${tenant}`, { adminRoles: ['friend'], allowedClusters: ['standalone'] }],
      [403, 'PUT', `${namespace}/unload`],
      [403, 'GET', `${namespace}/persistence/bookieAffinity`],
      [403, 'POST', 'brokers/configuration/superUserRoles/boss'],
    ])
      expect((await as('boss').rest(method, route, body)).status, `${method} ${route}`).toBe(status);
  });
});

describe('a refusal', () => {
  it('is the same whether the tenant, namespace and topic exist or not, and creates nothing', async () => {
    const { rest, upgrade, wire } = as('nobody');
    const client = await wire();
    const [path, topic] = ['persistent/hidden/ns/a', 'persistent://hidden/ns/a'];
    const refusalOf = ({ code, message }) => ({ status: code, message });
    const answers = () =>
      Promise.all([
        ...['stats', 'partitions?checkAllowAutoCreation=true'].map((route) =>
          rest('GET', `${path}/${route}`),
        ),
        ...[path, `${path}/subscription/s`, 'namespaces/hidden/ns'].map((route) => rest('PUT', route)),
        ...[`producer/${path}`, `consumer/${path}/s`].map((route) => upgrade(`/ws/v2/${route}`)),
        client.request('partitionedMetadata', { topic }).catch(refusalOf),
        client.producer(topic).catch(refusalOf),
        client.consumer(topic).catch(refusalOf),
      ]);
    const first = await answers();
    expect(new Set(first.map(({ status }) => status))).toEqual(new Set([403, REFUSED.code]));
    for (const [route, body] of [
      ['tenants/hidden', { allowedClusters: ['standalone'] }],
      ['namespaces/hidden/ns'],
      [path],
    ]) {
      await as('root').must('PUT', route, body);
      expect(await answers()).toEqual(first);
    }
  });
});

describe('revoking', () => {
  async function attached(role, { name, path }, subscription = role) {
    const doors = as(role);
    const client = await doors.wire();
    const producer = await client.producer(name('a'));
    const consumer = await client.consumer(name('a'), { subscription });
    const sockets = await Promise.all(
      [`producer/${path('a')}`, `consumer/${path('b')}/${subscription}`, `reader/${path('a')}`].map((route) =>
        doors.webSocket(`/ws/v2/${route}`),
      ),
    );
    const dropped = async () => {
      await client.ping().catch(() => {});
      return [producer.dropped, consumer.dropped];
    };
    return { client, producer, consumer, sockets, dropped };
  }

  const closeCodes = (sockets) => Promise.all(sockets.map(async ({ closed }) => (await closed).code));

  it('a grant disconnects its role on every door, and no other', async () => {
    const place = await tenancy();
    for (const role of ['gone', 'kept']) await place.grant(role, BOTH);
    const [gone, kept] = [await attached('gone', place), await attached('kept', place)];
    await place.must('DELETE', `${place.namespace}/permissions/gone`);
    expect(await gone.dropped()).toEqual([true, true]);
    expect(await closeCodes(gone.sockets)).toEqual([4403, 4403, 4403]);
    await expect(gone.client.producer(place.name('a'))).rejects.toMatchObject(REFUSED);
    await kept.sockets[0].publish(['still']);
    expect(await kept.consumer.receiveValues(1)).toEqual(['still']);
    expect(await kept.dropped()).toEqual([false, false]);
  });

  it("a subscription disconnects only that subscription's consumers", async () => {
    const place = await tenancy();
    await place.grant('app', BOTH);
    const app = await attached('app', place);
    await place.must('POST', `${place.namespace}/permissions/subscription/app`, ['another']);
    expect(await app.dropped()).toEqual([false, true]);
    expect((await app.sockets[1].closed).code).toBe(4403);
    await app.producer.send('still');
    expect(await app.sockets[2].receive()).toMatchObject([{ value: 'still' }]);
  });

  it("a tenant's admin or a super user disconnects it", async () => {
    const place = await tenancy();
    await place.must('POST', 'brokers/configuration/superUserRoles/root,deputy');
    const [boss, deputy] = [await attached('boss', place), await attached('deputy', place)];
    await place.must('POST', `tenants/${place.tenant}`, { adminRoles: [], allowedClusters: ['standalone'] });
    expect([await boss.dropped(), await deputy.dropped()]).toEqual([
      [true, true],
      [false, false],
    ]);
    await place.must('DELETE', 'brokers/configuration/superUserRoles');
    expect(await deputy.dropped()).toEqual([true, true]);
    expect(await closeCodes([...boss.sockets, ...deputy.sockets])).toEqual(Array(6).fill(4403));
  });

  it.each([
    ['producer', async ({ name }) => (await as('app').wire()).producer(name('a'))],
    ['consumer', async ({ name }) => (await as('app').wire()).consumer(name('a'))],
    ['WebSocket producer', ({ path }) => as('app').webSocket(`/ws/v2/producer/${path('a')}`)],
  ])('reaches a %s that is admitted and not yet attached', async (kind, attach) => {
    const place = await tenancy();
    await place.grant('app', BOTH);
    // No door can hold an attach at this point. A WebSocket is admitted once for its topic, and once for each partition.
    let checksLeft = kind.startsWith('WebSocket') ? 2 : 1;
    const check = AccessControl.prototype.require;
    const spy = vi.spyOn(AccessControl.prototype, 'require').mockImplementation(async function (
      caller,
      ...rest
    ) {
      await check.call(this, caller, ...rest);
      if (caller.role === 'app' && --checksLeft === 0)
        await place.must('DELETE', `${place.namespace}/permissions/app`);
    });
    await expect(attach(place).finally(() => spy.mockRestore())).rejects.toThrow('not authorized');
    const { body } = await as('root').rest('GET', `${place.path('a')}/stats`);
    expect([...body.publishers, ...(body.subscriptions.sub?.consumers ?? [])]).toEqual([]);
  });
});

it('/metrics asks for a credential, unless authenticateMetricsEndpoint is off', async () => {
  const open = await testBroker({ settings: { ...securedSettings, authenticateMetricsEndpoint: false } });
  expect((await doorsAs(open).rest('GET', '/metrics')).status).toBe(200);
  const broker = await testBroker({ settings: securedSettings });
  expect((await doorsAs(broker).rest('GET', '/metrics')).status).toBe(401);
  expect((await doorsAs(broker, 'anyone').rest('GET', '/metrics')).status).toBe(200);
});
