import type { Logger } from '../base/logger.js';
import { checkCombinations } from '../settings/combinations.js';
import type { Settings } from '../settings/definitions.js';
import { logUnusedSettings, resolveSettings } from '../settings/resolve-settings.js';

const FREE_PORTS = { brokerServicePort: 0, webServicePort: 0 };

export function settingsFromOptions(given: Readonly<Record<string, unknown>>, logger: Logger): Settings {
  const resolved = resolveSettings(
    [...Object.entries(FREE_PORTS), ...Object.entries(given)]
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => ({ name, value: String(value), source: 'the settings option' })),
  );
  checkCombinations(resolved.settings);
  logUnusedSettings(logger, resolved);
  return resolved.settings;
}
