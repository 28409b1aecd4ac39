import type { GivenSetting } from './setting-types.js';

export const PREFIX = 'PULSAR_PREFIX_';
const JAVA_OPTION_VARIABLES = ['JAVA_OPTS', 'PULSAR_EXTRA_OPTS'];

/** Pulsar takes the password file as a Java property too. */
function basicAuthProperty(environment: NodeJS.ProcessEnv): GivenSetting[] {
  return JAVA_OPTION_VARIABLES.flatMap((source) => {
    const value = /(?:^|\s)-Dpulsar\.auth\.basic\.conf=(\S+)/.exec(environment[source] ?? '')?.[1];
    return value === undefined ? [] : [{ name: 'basicAuthConf', value, source }];
  });
}

/** Reads the variables that Pulsar's container image takes, such as `PULSAR_PREFIX_clusterName`. */
export function settingsFromEnvironment(environment: NodeJS.ProcessEnv): GivenSetting[] {
  const prefixed = Object.entries(environment)
    .filter(([variable]) => variable.startsWith(PREFIX) && variable !== PREFIX)
    .map(([variable, value = '']) => ({ name: variable.slice(PREFIX.length), value, source: variable }));
  return [...basicAuthProperty(environment), ...prefixed];
}
