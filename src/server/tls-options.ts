import { createPrivateKey, X509Certificate } from 'node:crypto';
import { createSecureContext, type SecureContextOptions } from 'node:tls';
import { GemingaError, messageOf } from '../base/errors.js';
import { trustOptions } from '../base/trust-anchors.js';
import { readSmallFile } from '../settings/config-file.js';
import type { Settings } from '../settings/definitions.js';

function invalid(message: string): GemingaError {
  return new GemingaError('invalid-setting', message);
}

export async function readCertificates(settings: Settings): Promise<SecureContextOptions> {
  const read = (
    name: 'tlsCertificateFilePath' | 'tlsKeyFilePath' | 'tlsTrustCertsFilePath',
  ): Promise<Buffer> => {
    if (!settings[name]) throw invalid(`A TLS port needs ${name}`);
    return readSmallFile(settings[name], name);
  };
  const cert = await read('tlsCertificateFilePath');
  const key = await read('tlsKeyFilePath');
  const ca = settings.tlsTrustCertsFilePath
    ? trustOptions(await read('tlsTrustCertsFilePath'), 'tlsTrustCertsFilePath').ca
    : undefined;
  try {
    createSecureContext({ cert, key });
    // Node does not notice an empty file, or a key of another type.
    if (!new X509Certificate(cert).checkPrivateKey(createPrivateKey(key)))
      throw new Error('they do not match');
  } catch (error) {
    throw invalid(
      `Cannot use tlsCertificateFilePath with tlsKeyFilePath. Expected a PEM certificate and its unencrypted key: ${messageOf(error)}`,
    );
  }
  return { cert, key, ca };
}
