import { ciphers, protocols } from './listeners.js';
import { flag, integer, text } from './setting-types.js';

const path = { expected: 'a path', accepts: () => true };

/** A standalone broker has no use for these. */
export const clusterSettings = {
  clusterLeaseMillis: integer(
    5000,
    [1000, 300_000],
    'How long a broker of a [cluster](../operate/cluster.md) keeps its topics without reaching the database.',
  ),
  brokerClientTlsEnabled: flag(false, 'Reach the other brokers on their TLS ports.'),
  brokerClientTrustCertsFilePath: text(
    '',
    path,
    "The authorities that sign the other brokers' certificates. Empty follows `tlsTrustCertsFilePath`.",
  ),
  brokerClientCertificateFilePath: text('', path, 'The certificate to show to the other brokers, as PEM.'),
  brokerClientKeyFilePath: text('', path, "That certificate's private key, as PEM."),
  brokerClientTlsProtocols: text(
    '',
    protocols,
    'The TLS versions for reaching the other brokers. Empty means 1.2 and 1.3.',
  ),
  brokerClientTlsCiphers: text(
    '',
    ciphers,
    "The cipher suites for reaching the other brokers. Empty means Node's.",
  ),
};
