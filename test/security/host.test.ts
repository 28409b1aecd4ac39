import { readFileSync } from 'node:fs';
import { get } from 'node:https';
import { expect, test } from 'vitest';
import { DONE, refused, restBroker, TOPICS } from '../rest/rest-broker.js';
import { adminOf } from '../support/admin.js';
import { upgradeAnswer } from '../support/websocket-client.js';
import { wireClient } from '../support/wire-client.js';
import { AUTHENTICATION, pemPath, sign, TLS } from './credentials.js';

const REBOUND = { Host: 'rebound.example:8080' };
const PRODUCER = `/ws/v2/producer/${TOPICS}/t`;

async function servedAmong(admin, hosts) {
  const served = [];
  for (const Host of hosts)
    if ((await admin.raw('GET', 'clusters', undefined, { Host })).status === 200) served.push(Host);
  return served;
}

test("without authentication, nothing is served under a stranger's name", async () => {
  const { broker, admin } = await restBroker();
  await (await (await wireClient(broker)).producer('t')).send('secret');
  for (const path of [`${TOPICS}/t/subscription/spy/position/1`, '/ui', '/metrics', '/status.html', '/none'])
    expect(await admin.raw('GET', path, undefined, REBOUND), path).toMatchObject(
      refused(403, 'Add rebound.example to webServiceAllowedHosts'),
    );
  expect((await upgradeAnswer(broker, PRODUCER, { headers: REBOUND })).status).toBe(403);
  expect((await admin.get(`${TOPICS}/t/subscriptions`)).body).toEqual([]);
});

test('addresses, names that nobody can register and configured names are served', async () => {
  const { broker } = await restBroker({
    settings: {
      advertisedAddress: 'Broker.corp.example',
      advertisedListeners: 'in:pulsar://in.corp.example:6650,out:https://out.corp.example:443',
      webServiceAllowedHosts: 'lb.example, *.Mesh.example',
    },
  });
  const admin = adminOf({ webServiceUrl: `http://127.0.0.1:${new URL(broker.webServiceUrl).port}` });
  const ours = [
    ...['10.0.0.7:8080', '[::1]:8080', 'localhost', 'LOCALHOST.:80', 'app.localhost', 'mac.local'],
    ...['broker-1:8080', 'shop_broker_1', 'broker.shop_default', 'host.docker.internal', 'nas.home.arpa'],
    ...['broker.shop.svc', 'broker-0.broker.shop.svc.cluster.local.', 'broker.shop-prod'],
    ...['broker.corp.example:1', 'in.corp.example', 'out.corp.example', 'lb.example', 'a.b.mesh.example'],
  ];
  const foreign = [
    ...['localhost.example', '127.0.0.1.example', 'a.local.example', 'a.svc.example', 'a.notlocal'],
    ...['corp.example', 'x.lb.example', 'mesh.example', 'xmesh.example', 'a_b.example', 'a.xn--p1ai'],
    ...['rebound.example.', 'rebound.example..', 'rebound.example:x', 'rebound.example/', 'a.example,b'],
  ];
  expect(await servedAmong(admin, [...ours, ...foreign])).toEqual(ours);
});

test('a name can be added while the broker runs, and its pages may then make changes', async () => {
  const { broker, admin } = await restBroker();
  const page = { ...REBOUND, Origin: 'http://rebound.example:8080', 'User-Agent': 'Mozilla/5.0' };
  const allow = (value) => admin.post(`brokers/configuration/webServiceAllowedHosts/${value}`);
  expect(await allow('rebound.example:8080')).toEqual(refused(412, 'no scheme or port'));
  await allow('rebound.example');
  expect(await admin.raw('PUT', `${TOPICS}/t`, undefined, page)).toMatchObject(DONE);
  expect((await upgradeAnswer(broker, PRODUCER, { headers: page })).status).toBe(101);
  await allow('*');
  expect(await servedAmong(admin, ['any.example'])).toEqual(['any.example']);
});

test('with authentication any name is served, unless a caller needs no credential', async () => {
  const closed = await restBroker({ settings: { ...AUTHENTICATION, authenticateMetricsEndpoint: false } });
  const headers = { ...REBOUND, Authorization: `Bearer ${await sign({ sub: 'alice' })}` };
  expect((await closed.admin.raw('GET', 'clusters', undefined, headers)).status).toBe(200);
  expect((await closed.admin.raw('GET', 'clusters', undefined, REBOUND)).status).toBe(401);
  expect((await closed.admin.raw('GET', '/status.html', undefined, REBOUND)).status).toBe(200);
  expect((await closed.admin.raw('GET', '/metrics', undefined, REBOUND)).status).toBe(403);
  const open = await restBroker({ settings: { ...AUTHENTICATION, anonymousUserRole: 'guest' } });
  expect(await servedAmong(open.admin, ['localhost', REBOUND.Host])).toEqual(['localhost']);
});

test('the TLS port checks the name too', async () => {
  const { broker } = await restBroker({ settings: TLS });
  const options = { ca: readFileSync(pemPath('ca')), servername: 'localhost', agent: false };
  const statusUnder = (Host) =>
    new Promise((resolve) =>
      get(`${broker.webServiceUrlTls}/status.html`, { ...options, headers: { Host } }, (answer) =>
        resolve(answer.resume().statusCode),
      ),
    );
  expect([await statusUnder('localhost'), await statusUnder(REBOUND.Host)]).toEqual([200, 403]);
});
