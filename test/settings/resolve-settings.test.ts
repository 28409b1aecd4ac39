import { describe, expect, test } from 'vitest';
import { defaultSettings } from '../../src/settings/definitions.js';
import { settingsFromEnvironment } from '../../src/settings/environment.js';
import { resolveSettings } from '../../src/settings/resolve-settings.js';

function resolve(...assignments) {
  return resolveSettings(
    assignments.map((assignment, index) => {
      const [name, value = '1'] = assignment.split('=');
      return { name, value, source: `a.conf:${index + 1}` };
    }),
  );
}

describe('values', () => {
  test('are parsed, with padding and in any case', () => {
    const { settings } = resolve('maxMessageSize= 1024 ', 'strictTopicNameEnabled=TRUE');
    expect(settings).toEqual({ ...defaultSettings(), maxMessageSize: 1024, strictTopicNameEnabled: true });
  });

  test('of the defaults read back as themselves', () => {
    const written = Object.entries(defaultSettings()).map(([name, value]) => `${name}=${value}`);
    expect(resolve(...written)).toEqual({ settings: defaultSettings(), ignored: [], warnings: [] });
  });

  test('come from the last entry, even after an invalid one', () => {
    expect(resolve('maxMessageSize=big', 'maxMessageSize=7').settings.maxMessageSize).toBe(7);
  });

  test('return to the default when empty', () => {
    expect(resolve('maxMessageSize=7', 'maxMessageSize= ').settings).toEqual(defaultSettings());
  });

  test('are refused with their key and source', () => {
    expect(() => resolve('clusterName=east', 'webServicePort=80a')).toThrow(
      expect.objectContaining({
        code: 'invalid-setting',
        message: expect.stringMatching(/'80a' for webServicePort: .* \(from a\.conf:2\)$/),
      }),
    );
  });

  test('come from prefixed environment variables only', () => {
    const environment = { PULSAR_PREFIX_clusterName: 'east', webServicePort: '1', PULSAR_PREFIX_: 'x' };
    expect(settingsFromEnvironment(environment)).toEqual([
      { name: 'clusterName', value: 'east', source: 'PULSAR_PREFIX_clusterName' },
    ]);
  });
});
