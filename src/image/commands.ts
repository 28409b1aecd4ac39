import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { messageOf } from '../base/errors.js';
import { onBrokerReady } from '../cli/log-output.js';
import { brokerArguments } from './broker-arguments.js';

/** The bundle lies in the layout's lib/dist/. */
const HOME = fileURLToPath(new URL('../..', import.meta.url));

const USAGE = `Usage: pulsar <command>

  standalone   run a broker that keeps its data in data/
  broker       run a broker on a shared store
  tokens       make keys and tokens
  version      print Geminga's version`;

/** Quarkus, Testcontainers for Go and Rust, and hand-written containers look for these in the log. */
const READY_TEXTS = [
  'Created namespace public/default',
  'Successfully updated the policies on namespace public/default',
  'HTTP Service started at the URL above',
  'messaging service is ready',
];

const COMMANDS = {
  pulsar,
  'pulsar-admin': (args: string[]) => runGeminga(['admin', ...args]),
  'pulsar-client': (args: string[]) => runGeminga(['client', ...args]),
  'apply-config-from-env': async (args: string[]) =>
    (await import('./apply-config-from-env.js')).applyConfigFromEnv(args),
};

/** Each script in the layout's bin/ calls this with its own name. */
export async function runCommand(name: keyof typeof COMMANDS): Promise<void> {
  try {
    await COMMANDS[name](process.argv.slice(2));
  } catch (error) {
    console.error(`error: ${messageOf(error)}`);
    process.exitCode = 1;
  }
}

async function pulsar([command, ...args]: string[]): Promise<void> {
  if (command === undefined) throw new Error(`A command is missing.\n${USAGE}`);
  if (['help', '--help', '-h'].includes(command)) return console.log(USAGE);
  if (command === 'version') return runGeminga(['--version']);
  if (command === 'tokens') return runGeminga([command, ...args]);
  if (command !== 'standalone' && command !== 'broker') {
    throw new Error(
      `'pulsar ${command}' is not supported. Geminga has standalone, broker, tokens and version`,
    );
  }
  // Paths in Pulsar's files are relative to its home.
  process.chdir(HOME);
  // Otherwise a bare `authenticationEnabled=true` would leave the broker open unless a script applied it first.
  const { env } = process;
  for (const name of JSON.parse(readFileSync(`lib/${command}-keys.json`, 'utf8')) as string[]) {
    if (env[name] !== undefined) env[`PULSAR_PREFIX_${name}`] ??= env[name];
  }
  onBrokerReady((output) => output.say(`For tools that wait on Pulsar's log: ${READY_TEXTS.join('; ')}`));
  return runGeminga([command, ...brokerArguments(command, args)]);
}

/** Runs in this process, so that a signal to the container reaches the broker itself. */
async function runGeminga(args: string[]): Promise<void> {
  process.env.PULSAR_HOME ||= HOME;
  process.argv.splice(2, Number.POSITIVE_INFINITY, ...args);
  await import(new URL('cli.js', import.meta.url).href);
}
