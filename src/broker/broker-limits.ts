import type { LiveSettings } from '../settings/live-settings.js';

/** The rates and counts that all topics of a broker share. */
export class BrokerLimits {
  readonly settings: LiveSettings;

  constructor(settings: LiveSettings) {
    this.settings = settings;
  }
}
