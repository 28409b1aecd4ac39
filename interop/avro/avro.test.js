import { createHash } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { startGeminga } from '../../tools/start-geminga.js';
import { runsComparison } from '../harness/selection.js';
import { refusalsByPulsar } from './judge.js';
import { generatePair } from './mutate.js';

const SEED = process.env.AVRO_SEED ?? '1';
const PAIRS = Number(process.env.AVRO_PAIRS ?? 4000);
const LANES = 16;
const QUESTIONS = [
  'the first is valid',
  'the second is valid',
  'the second reads the first',
  'the first reads the second',
];

/** Reasons that only one side may give. docs/reference/schemas.md explains each. */
const DELIBERATE = {
  pulsar:
    /Namespace part|Can't redefine|A record holds itself|Schema fields not set yet|because "symbol" is null/,
  geminga: /is defined twice/,
};

function randomFor(index) {
  let draws = 0;
  return () => createHash('md5').update(`${SEED} ${index} ${draws++}`).digest().readUInt32BE() / 2 ** 32;
}

async function refusalsByGeminga({ webUrl }, pair, index) {
  const post = async (topic, action, schema) => {
    const response = await fetch(`${webUrl}/admin/v2/schemas/public/default/${index}-${topic}/${action}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ type: 'AVRO', schema }),
    });
    const { reason = null } = await response.json();
    expect([200, 202, 409, 422], schema).toContain(response.status);
    return reason;
  };
  const invalid = [await post(0, 'schema', pair[0]), await post(1, 'schema', pair[1])];
  if (invalid.some(Boolean)) return invalid;
  return [...invalid, await post(0, 'compatibility', pair[1]), await post(1, 'compatibility', pair[0])];
}

test.runIf(runsComparison)(
  "generated Avro schemas are judged as by Pulsar's checker",
  async ({ annotate }) => {
    const pairs = Array.from({ length: PAIRS }, (_, index) => generatePair(randomFor(index)));
    const broker = await startGeminga({ settings: { schemaCompatibilityStrategy: 'BACKWARD' } });
    onTestFinished(() => broker.stop('SIGKILL'));
    const counts = { invalid: 0, readable: 0, unreadable: 0, deliberate: 0 };
    const disagreements = [];
    const waiting = (await refusalsByPulsar(pairs)).entries();
    const lane = async () => {
      for (const [index, expected] of waiting) {
        const answers = await refusalsByGeminga(broker, pairs[index], index);
        for (const [at, geminga] of answers.entries()) {
          const pulsar = expected[at];
          if (!pulsar === !geminga) {
            if (at >= 2) counts[pulsar ? 'unreadable' : 'readable']++;
            else if (pulsar) counts.invalid++;
            continue;
          }
          if (DELIBERATE[pulsar ? 'pulsar' : 'geminga'].test(pulsar ?? geminga)) counts.deliberate++;
          else disagreements.push({ index, pair: pairs[index], question: QUESTIONS[at], pulsar, geminga });
          break;
        }
      }
    };
    await Promise.all(Array.from({ length: LANES }, lane));

    await annotate(JSON.stringify(counts));
    expect(disagreements.slice(0, 5), `${disagreements.length} disagreements`).toEqual([]);
    // A generator that drifted to one kind of answer would prove little.
    expect(Math.min(counts.invalid, counts.readable, counts.unreadable)).toBeGreaterThan(PAIRS / 5);
    expect(counts.deliberate).toBeLessThan(PAIRS / 20);
  },
);
