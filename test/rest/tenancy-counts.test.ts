import { expect, test } from 'vitest';
import { connected } from '../support/connected.js';
import { scratchDirectory } from '../support/test-broker.js';

const TENANT = { allowedClusters: ['standalone'] };

test.each([
  ['maxTenants', 4, (name) => `tenants/${name}`, TENANT],
  ['maxNamespacesPerTenant', 3, (name) => `namespaces/public/${name}`, undefined],
])('%s counts what was deleted, and what was made while it was off', async (key, limit, pathOf, body) => {
  const { admin } = await connected({ [key]: limit });
  const create = async (name) => (await admin.put(pathOf(name), body)).status;
  expect([await create('a'), await create('b'), await create('c')]).toEqual([204, 204, 412]);
  await admin.delete(pathOf('a'));
  await admin.delete(pathOf('b'));
  expect(await create('c')).toBe(204);
  await admin.post(`brokers/configuration/${key}/0`);
  expect(await create('d')).toBe(204);
  await admin.post(`brokers/configuration/${key}/${limit}`);
  expect(await create('e')).toBe(412);
});

test('the tenant and the namespace that a start brings back are counted', async () => {
  const settings = { maxTenants: 3, maxNamespacesPerTenant: 2 };
  const dataDir = scratchDirectory();
  const first = await connected(settings, { dataDir });
  for (const path of ['namespaces/public/default', 'namespaces/pulsar/system', 'tenants/pulsar'])
    expect((await first.admin.delete(path)).status).toBe(204);
  expect((await first.admin.put('tenants/a', TENANT)).status).toBe(204);
  expect((await first.admin.put('namespaces/public/a')).status).toBe(204);
  await first.broker.close();

  const { admin } = await connected(settings, { dataDir });
  expect((await admin.put('tenants/b', TENANT)).status).toBe(412);
  expect((await admin.put('namespaces/public/b')).status).toBe(412);
});
