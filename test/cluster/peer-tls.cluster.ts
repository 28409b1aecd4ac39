import { expect, test } from 'vitest';
import { pemPath, TLS } from '../security/credentials.js';
import { topicPath } from '../support/connected.js';
import { cluster, nameAt } from './brokers.js';

const AES_128 = 'TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256';
const AES_256 = 'TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384';

/** The status of a request that one broker passes on to another. */
async function relayedStatus(settings) {
  const { brokers } = await cluster(2, { ...TLS, brokerClientTlsEnabled: true, ...settings });
  const far = topicPath(await nameAt(brokers, brokers[1]));
  await brokers[1].relayed('PUT', far);
  return (await brokers[0].relayed('GET', `${far}/stats`)).status;
}

test('brokers trust each other by an intermediate authority', async () => {
  const issued = pemPath('chain/issued');
  const settings = {
    tlsCertificateFilePath: issued,
    tlsKeyFilePath: issued,
    brokerClientCertificateFilePath: issued,
    brokerClientKeyFilePath: issued,
    tlsTrustCertsFilePath: pemPath('chain/issuer'),
    tlsRequireTrustedClientCertOnConnect: true,
  };
  expect(await relayedStatus(settings)).toBe(200);
});

test.each([
  [{ brokerClientTlsProtocols: 'TLSv1.2', brokerClientTlsCiphers: AES_128 }, 200],
  [{ brokerClientTlsProtocols: 'TLSv1.3' }, 503],
  [{ brokerClientTlsCiphers: AES_256 }, 503],
])('a broker keeps to %j towards a peer that speaks one suite of TLS 1.2', async (settings, status) => {
  expect(await relayedStatus({ tlsCiphers: AES_128, ...settings })).toBe(status);
});

test('an unknown cipher suite for peers stops the start', async () => {
  await expect(relayedStatus({ brokerClientTlsCiphers: 'ROT13' })).rejects.toThrow('ROT13 is not supported');
});
