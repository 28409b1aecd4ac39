// Starts the layout with the commands of each tool, and waits for what that tool waits for.
import assert from 'node:assert/strict';
import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const READY = /Geminga is ready/;
const TOKEN_PLUGIN = 'org.apache.pulsar.client.impl.auth.AuthenticationToken';

/** These tools copy a script into the container, and have `sh` run it. */
function scriptCommand(container, mode, lines) {
  const path = join(container.home, 'start.sh');
  writeFileSync(path, ['#!/bin/bash', ...lines].join('\n'));
  // As its owner, a tester who is not root has no use of the group's bits.
  chmodSync(path, process.getuid() === 0 ? mode : 0o755);
  return ['/bin/sh', '-c', `while [ ! -x ${path} ]; do sleep 0.1; done; ${path}`];
}

async function javaAndGo(newContainer) {
  const container = await newContainer({ PULSAR_PREFIX_transactionCoordinatorEnabled: 'true' });
  const { home, get } = container;
  const line = `${home}/bin/apply-config-from-env.py ${home}/conf/standalone.conf && bin/pulsar standalone --no-functions-worker -nss`;
  await container.start(['/bin/bash', '-c', line], async (broker) => {
    await broker.logged(/Successfully updated the policies on namespace public\/default/);
    assert.deepEqual(await get('/admin/v2/clusters'), { status: 200, text: '["standalone"]' });
    const coordinators = await get(
      '/admin/v2/persistent/pulsar/system/transaction_coordinator_assign/partitions',
    );
    assert.equal(coordinators.status, 200);
    assert.ok(JSON.parse(coordinators.text).partitions > 0);
    for (const path of ['/metrics', '/admin/v2/brokers/ready', '/admin/v2/brokers/health', '/status.html']) {
      assert.equal((await get(path)).status, 200, path);
    }
    assert.doesNotMatch(broker.output(), /WARN|ERROR|Ignoring/);
  });
}

async function dotNet(newContainer) {
  const key = join((await newContainer()).home, 'secret.key');
  const container = await newContainer({
    authenticateOriginalAuthData: 'false',
    authenticationEnabled: 'true',
    authorizationEnabled: 'true',
    authenticationProviders: 'org.apache.pulsar.broker.authentication.AuthenticationProviderToken',
    brokerClientAuthenticationPlugin: TOKEN_PLUGIN,
    superUserRoles: 'test-user',
    CLIENT_PREFIX_authPlugin: TOKEN_PLUGIN,
    PULSAR_PREFIX_authenticationRefreshCheckSeconds: '5',
    PULSAR_PREFIX_tokenSecretKey: `file://${key}`,
  });
  const command = scriptCommand(container, 0o755, [
    `bin/pulsar tokens create-secret-key --output ${key}`,
    'export brokerClientAuthenticationParameters=token:$(bin/pulsar tokens create --secret-key $PULSAR_PREFIX_tokenSecretKey --subject $superUserRoles)',
    'export CLIENT_PREFIX_authParams=$brokerClientAuthenticationParameters',
    'bin/apply-config-from-env.py conf/standalone.conf',
    'bin/apply-config-from-env.py --prefix CLIENT_PREFIX_ conf/client.conf',
    'bin/pulsar standalone --no-functions-worker --no-stream-storage',
  ]);
  await container.start(command, async (broker) => {
    await broker.logged(READY);
    const statusFor = async (role) => {
      const token = container.exec(
        `bin/pulsar tokens create --secret-key ${key} --subject ${role} --expiry-time 3600s`,
      );
      const headers = { Authorization: `Bearer ${token.trim()}` };
      return (await container.get('/admin/v2/namespaces/public/default', headers)).status;
    };
    assert.equal(await statusFor('test-user'), 200);
    assert.ok([401, 403].includes(await statusFor('stranger')));
    assert.equal((await container.get('/admin/v2/namespaces/public/default')).status, 401);
    assert.match(container.exec('bin/pulsar-admin tenants list'), /public/);
    assert.doesNotMatch(broker.output(), /eyJ/, 'A token is in the log');
  });
}

async function rust(newContainer) {
  const container = await newContainer();
  const line = 'bin/apply-config-from-env.py conf/standalone.conf && bin/pulsar standalone';
  await container.start(['sh', '-c', line], async (broker) => {
    await broker.logged(/HTTP Service started at/);
    await broker.logged(/messaging service is ready/);
    container.exec('bin/pulsar-admin tenants create test');
    container.exec('bin/pulsar-admin namespaces create test/ns');
    container.exec('bin/pulsar-admin topics create persistent://test/ns/t');
    assert.equal((await container.get('/admin/v2/persistent/test/ns')).text, '["persistent://test/ns/t"]');
  });
}

async function quarkus(newContainer) {
  const container = await newContainer();
  // Quarkus gives its mode in decimal, which leaves only the group able to run the script.
  const command = scriptCommand(container, 700, [
    'export PULSAR_PREFIX_advertisedListeners=internal:pulsar://localhost:6650,external:pulsar://localhost:32768',
    'bin/apply-config-from-env.py conf/standalone.conf && bin/pulsar standalone -nfw -nss',
  ]);
  await container.start(command, async (broker) => {
    await broker.logged(/Created namespace public\/default.*\n/);
    const { text } = await container.get(
      '/lookup/v2/topic/persistent/public/default/a?listenerName=external',
    );
    assert.equal(JSON.parse(text).brokerUrl, 'pulsar://localhost:32768');
  });
}

export async function checkImageTools(newContainer) {
  for (const tool of [javaAndGo, dotNet, rust, quarkus]) await tool(newContainer);
}
