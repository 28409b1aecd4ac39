import { existsSync } from 'node:fs';

/** Each switches off a part of Pulsar that Geminga does not have. */
const ALREADY_OFF = ['-nfw', '--no-functions-worker', '-nss', '--no-stream-storage'];

const CONFIG_FLAGS = ['-c', '--config', '--broker-conf'];
const ADDRESS_FLAGS = ['-a', '--advertised-address'];

const REFUSALS: readonly [RegExp, string][] = [
  [/^--wipe-data$/, 'Empty data/ before the start, or use --in-memory'],
  [/^(-fwc|-rfw|--functions-worker-conf|--run-functions-worker)$/, 'Geminga has no Functions'],
  [
    /^(-rb|-ra|-bc|--(num-bookies|only-broker|no-broker|stream-storage-port|(run-)?bookie.*|bookkeeper-.*|zookeeper-.*|metadata-(dir|url)))$/,
    'Geminga has no BookKeeper or ZooKeeper',
  ],
];

/** Turns the arguments of `pulsar standalone` or `pulsar broker` into Geminga's. Its own flags pass through. */
export function brokerArguments(command: string, given: readonly string[]): string[] {
  const files: string[] = [];
  const passed: string[] = [];
  const remaining = [...given];
  for (let argument = remaining.shift(); argument !== undefined; argument = remaining.shift()) {
    const [flag = '', attached] = argument.split(/=(.*)/s);
    const value = (): string => {
      const text = attached ?? remaining.shift();
      if (!text) throw new Error(`${flag} needs a value`);
      return text;
    };
    const [, reason] = REFUSALS.find(([pattern]) => pattern.test(flag)) ?? [];
    if (reason) throw new Error(`${flag} is not supported. ${reason}`);
    if (CONFIG_FLAGS.includes(flag)) files.push(value());
    else if (ADDRESS_FLAGS.includes(flag)) passed.push('--set', `advertisedAddress=${value()}`);
    else if (!ALREADY_OFF.includes(argument)) passed.push(argument);
  }
  // The defaults come apart from conf/, so that a mounted file without bindAddress still listens outside.
  const configs = [`lib/${command}-defaults.conf`, ...(files.length > 0 ? files : usualFiles(command))];
  return [...configs.flatMap((file) => ['--config', file]), ...passed];
}

function usualFiles(command: string): string[] {
  const named = process.env[`PULSAR_${command.toUpperCase()}_CONF`];
  return named ? [named] : [`conf/${command}.conf`].filter((file) => existsSync(file));
}
