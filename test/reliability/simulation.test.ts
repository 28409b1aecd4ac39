import { expect, test, vi } from 'vitest';
import { TopicWriter } from '../../src/broker/topic-writer.js';
import { Deduplicator } from '../../src/engine/deduplicator.js';
import { TransactionLedger } from '../../src/engine/transaction-ledger.js';
import { runSeeds, seedsIn } from './simulation/seeds.js';
import { simulate } from './simulation/simulate.js';

const SEEDS = process.env.SOAK ? '0-9999' : '0-69';
const RARER_EVENTS = ['crashes', 'commits', 'trims', 'compactions', 'views', 'deletions', 'growths'];

async function search() {
  for (const seed of seedsIn('0-999')) await simulate(seed);
}

test('every seed keeps every promise, and drains once healed', { timeout: 900_000 }, async () => {
  const failures = [];
  const totals = await runSeeds(seedsIn(SEEDS), (error) => failures.push(error));
  if (failures.length > 0) throw new AggregateError(failures.slice(0, 10), `${failures.length} seeds failed`);
  expect(totals.confirmed).toBeGreaterThan(10 * totals.seeds);
  for (const event of RARER_EVENTS) expect(totals[event], event).toBeGreaterThan(totals.seeds / 20);
});

test('a seed replays exactly', async () => {
  const first = await simulate(7);
  expect((await simulate(8)).fingerprint).not.toBe(first.fingerprint);
  expect(await simulate(7)).toEqual(first);
});

test.each([
  ['stores no acks', TopicWriter, 'stateChanged', /ack undone/],
  ['stores no sequence ids', Deduplicator, 'writeStaged', /duplicate/],
  ['forgets aborts', TransactionLedger, 'isAborted', /uncommitted/],
])('the simulation catches an engine that %s', async (_fault, { prototype }, method, violation) => {
  vi.spyOn(prototype, method).mockImplementation(() => {});
  await expect(search()).rejects.toThrow(violation);
});
