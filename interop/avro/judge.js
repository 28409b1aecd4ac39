import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { installPulsar } from '../../tools/start-pulsar.js';
import { runTool } from '../../tools/toolchain.js';

const SOURCE = fileURLToPath(new URL('AvroJudge.java', import.meta.url));
const FLAGS = ['-Xmx400m', '-Xss256k', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1'];

/**
 * For each pair of definitions, Pulsar's reasons to refuse the first, the second, the second reading the first, and
 * the first reading the second. A reason is null where it has none.
 */
export async function refusalsByPulsar(pairs) {
  const directory = await mkdtemp(join(tmpdir(), 'geminga-avro-'));
  try {
    const file = join(directory, 'pairs');
    await writeFile(file, pairs.map((pair) => JSON.stringify(pair)).join('\n'));
    const logging = join(directory, 'log4j2.xml');
    await writeFile(logging, '<Configuration><Loggers><Root level="off"/></Loggers></Configuration>');
    const output = await runTool('java', [
      ...FLAGS,
      `-Dlog4j2.configurationFile=${logging}`,
      '--class-path',
      await installPulsar(),
      SOURCE,
      file,
    ]);
    return output
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  } finally {
    await rm(directory, { recursive: true });
  }
}
