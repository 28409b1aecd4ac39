// In `certificates/chain`, `root` signed `issuer`, which signed `issued`, which is no authority and yet signed `forged`.
// `cousin` comes with its own chain to `root`. The last three are for the role admin, and for 127.0.0.1.
import { readFileSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadClientConfig } from '../../src/cli/client-config.js';
import { startBroker } from '../../src/index.js';
import { runCli } from '../support/run-cli.js';
import { scratchDirectory, testBroker } from '../support/test-broker.js';
import { pemPath, providers, TLS } from './credentials.js';

const pathOf = (name) => pemPath(`chain/${name}`);
const textOf = (name) => readFileSync(pathOf(name), 'utf8');
const showing = (name) => ({ cert: textOf(name), key: textOf(name) });
const serving = (name) => ({ ...TLS, tlsCertificateFilePath: pathOf(name), tlsKeyFilePath: pathOf(name) });
const trusting = (path) => ({
  tlsTrustCertsFilePath: path,
  authenticationEnabled: true,
  authenticationProviders: providers('Tls'),
});

function fileWith(text) {
  const path = join(scratchDirectory(), 'file');
  writeFileSync(path, text);
  return path;
}

function outcome(broker, options) {
  return new Promise((resolve) => {
    get(`${broker.webServiceUrlTls}/admin/v2/tenants`, { agent: false, ...options }, (answer) =>
      resolve(answer.resume().statusCode),
    ).on('error', () => resolve('cut off'));
  });
}

const clientOptions = async (conf) =>
  (await loadClientConfig({}, { PULSAR_CLIENT_CONF: fileWith(conf) })).tls;

test.each([
  ['an intermediate', textOf('issuer'), [200, 'cut off', 'cut off']],
  ['a root', textOf('root'), ['cut off', 200, 'cut off']],
  [
    'a bundle saved on Windows',
    `\uFEFF${textOf('root')}# The issuer\n${textOf('issuer')}`.replaceAll('\n', '\r\n'),
    [200, 200, 'cut off'],
  ],
  ['a certificate that is no authority', textOf('issuer') + textOf('issued'), [200, 'cut off', 'cut off']],
])('%s vouches for its own clients and servers, and no others', async (_, text, expected) => {
  const names = ['issued', 'cousin', 'forged'];
  const path = fileWith(text);
  const door = await testBroker({ settings: { ...TLS, ...trusting(path) } });
  const ca = readFileSync(pemPath('ca'));
  expect(await Promise.all(names.map((name) => outcome(door, { ca, ...showing(name) })))).toEqual(expected);

  const { tls } = await loadClientConfig({ tlsTrustCertPath: path }, {});
  const asClient = async (name) => outcome(await testBroker({ settings: serving(name) }), tls);
  expect(await Promise.all(names.map(asClient))).toEqual(expected);
});

test("a client may trust a server's own certificate", async () => {
  const { tls } = await loadClientConfig({ tlsTrustCertPath: pathOf('issued') }, {});
  expect(await outcome(await testBroker({ settings: serving('issued') }), tls)).toBe(200);
});

test('the commands and the binary port take an intermediate', async () => {
  const broker = await testBroker({ settings: { ...serving('issued'), ...trusting(pathOf('issuer')) } });
  const [issuer, issued] = [pathOf('issuer'), pathOf('issued')];
  const params = JSON.stringify({ tlsCertFile: issued, tlsKeyFile: issued });
  const client = ['--tls-trust-cert-path', issuer, '--auth-plugin', 'tls', '--auth-params', params];
  const source = ['--source-tls-trust-cert', issuer, '--source-tls-cert', issued, '--source-tls-key', issued];
  const results = await Promise.all([
    runCli(['client', '--url', broker.serviceUrlTls, ...client, 'produce', 't', '-m', 'hi']),
    runCli(['migrate', 'audit', '--admin-url', broker.webServiceUrlTls, ...source]),
  ]);
  expect(results).toMatchObject([{ code: 0 }, { code: 0 }]);
});

test.each([
  ['', 'holds no PEM certificate'],
  [textOf('root') + textOf('issuer').slice(0, 200), 'certificate number 2 is damaged'],
])('a trust file that is empty or cut is refused (%#)', async (text, reason) => {
  const path = fileWith(text);
  await expect(loadClientConfig({ tlsTrustCertPath: path }, {})).rejects.toThrow(reason);
  await expect(startBroker({ settings: { ...TLS, tlsTrustCertsFilePath: path } })).rejects.toThrow(reason);
});

test("the commands keep to client.conf's versions and cipher suites", async () => {
  const suite = (bits) => `TLS_ECDHE_ECDSA_WITH_AES_${bits}_GCM_SHA${bits === 128 ? 256 : 384}`;
  const broker = await testBroker({ settings: { ...TLS, tlsCiphers: suite(128) } });
  const under = async (line) =>
    outcome(broker, { ...(await clientOptions(line)), ca: readFileSync(pemPath('ca')) });
  expect(await under(`tlsProtocols=TLSv1.2\ntlsCiphers=${suite(128)}`)).toBe(200);
  expect(await under('tlsProtocols=TLSv1.3')).toBe('cut off');
  expect(await under(`tlsCiphers=${suite(256)}`)).toBe('cut off');
  await expect(under('tlsProtocols=TLSv1.1')).rejects.toThrow('lack both TLSv1.2 and TLSv1.3');
});
