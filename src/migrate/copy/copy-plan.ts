import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../base/errors.js';
import { mapBounded } from '../concurrency.js';
import { topicAdminPath } from '../paths.js';
import type { Plan, TopicPlan } from '../plan/plan.js';
import { bytesAfter } from './backlog-size.js';
import { copierNameOf, release } from './holds.js';
import { journalDirectoryOf } from './journal.js';
import { inspectPlan } from './metadata-inspect.js';
import { exportSchemas, sharesSchema } from './metadata-schemas.js';
import { finishTarget, prepareTarget } from './metadata-target.js';
import { type Clusters, partitionsOf, storedTopicsOf } from './partition.js';
import { type CopyContext, PartitionCopier } from './partition-copier.js';
import { retrying } from './retrying.js';
import { SchemaVersions } from './schema-versions.js';
import { carrySubscriptions } from './subscriptions.js';

/** Timers run late, so the rate limit lets a copy make up for this much unused time. */
const RATE_SLACK_MS = 100;

/** Of this run alone. */
export interface CopyProgress {
  messages: number;
  bytes: number;
  /** An estimate, from when the run began. */
  expectedBytes: number;
}

export interface CopyOptions {
  /** The journal and the exported schemas go beside it. */
  readonly planFile: string;
  readonly concurrency: number;
  readonly dryRun?: boolean;
  readonly follow?: boolean;
  /** In bytes a second. */
  readonly rateLimit?: number;
  readonly terminateSource?: boolean;
  /** Stops the copy, and leaves both sides held. */
  readonly signal: AbortSignal;
  say(text: string): void;
  warn(text: string): void;
  /** `progress` is updated in place from then on. */
  started(progress: CopyProgress): void;
  caughtUp(): void;
}

export interface CopyOutcome {
  readonly state: 'checked' | 'stopped' | 'finished';
  readonly partitions: number;
  /** Counted once for each partition. */
  readonly subscriptions: number;
  readonly progress: CopyProgress;
}

interface Job {
  readonly topic: TopicPlan;
  readonly schemas: SchemaVersions;
  readonly copier: PartitionCopier;
}

const FOLLOW_INTERVAL_MS = 500;

export async function copyPlan(plan: Plan, clusters: Clusters, options: CopyOptions): Promise<CopyOutcome> {
  const { source, target } = clusters;
  const { planFile, concurrency, rateLimit, signal, say, warn } = options;
  const progress: CopyProgress = { messages: 0, bytes: 0, expectedBytes: 0 };
  const context: CopyContext = {
    plan,
    clusters,
    journalDirectory: journalDirectoryOf(planFile),
    signal,
    throttle: rateLimit === undefined ? undefined : byteRateLimit(rateLimit, signal),
    warn,
    stored({ payload, routing }) {
      progress.bytes += payload.length;
      if (!routing.chunkIndex) progress.messages += routing.batchSize ?? 1;
    },
  };

  const { partitions, warnings, blockers } = await inspectPlan(plan, source, target);
  for (const warning of warnings) warn(warning);
  refuseIfAny(blockers, warn);
  const topics = storedTopicsOf(plan).map((topic) => ({
    topic,
    schemas: new SchemaVersions(topic, clusters, warn),
  }));
  const jobs: Job[] = topics.flatMap((each) =>
    partitionsOf(each.topic, partitions.get(each.topic.from) ?? 0).map((partition) => ({
      ...each,
      copier: new PartitionCopier(context, partition),
    })),
  );
  const forEach = (work: (job: Job) => Promise<unknown>) =>
    mapBounded(jobs, concurrency, async (job) => signal.aborted || work(job));
  const outcome = (state: CopyOutcome['state'], subscriptions = 0): CopyOutcome => ({
    state,
    partitions: jobs.length,
    subscriptions,
    progress,
  });

  await forEach(({ copier }) => copier.inspect().catch((error: unknown) => blockers.push(messageOf(error))));
  if (signal.aborted) return outcome('stopped');
  refuseIfAny(blockers, warn);

  async function estimate({ copier }: Job, view: 'internalStats' | 'internal-info'): Promise<void> {
    const { hasSource, partition, ids } = copier;
    const bytes = hasSource ? await bytesAfter(source, partition.source, ids.last('source'), view) : 0;
    progress.expectedBytes += bytes;
  }
  if (options.dryRun) {
    for (const { from, to, topics: inside } of plan.namespaces) {
      say(`${from} -> ${to}`);
      for (const topic of inside) say(`  ${topic.from} -> ${topic.to}`);
    }
    await forEach((job) => estimate(job, 'internal-info'));
    return outcome('checked');
  }

  const exported = await exportSchemas(plan, source, planFile);
  if (exported !== undefined) say(`Saved the source's schemas in ${exported}`);
  await forEach(({ copier }) => copier.holdSource());
  if (signal.aborted) return outcome('stopped');
  for (const warning of await prepareTarget(plan, source, target)) warn(warning);
  await forEach(({ copier }) => copier.holdTarget());
  await mapBounded(topics, concurrency, ({ schemas }) => schemas.copy());
  if (options.terminateSource) {
    await forEach(async ({ copier: { hasSource, partition } }) => {
      const path = `${topicAdminPath(partition.source)}/terminate`;
      if (hasSource) await source.admin.send({ method: 'POST', path });
    });
  }

  await forEach((job) => estimate(job, 'internalStats'));
  options.started(progress);
  const drain = () => forEach(({ copier, schemas }) => copier.drain(schemas.map));
  await drain();
  if (options.follow && !signal.aborted) options.caughtUp();
  while (options.follow && !signal.aborted) {
    await sleep(FOLLOW_INTERVAL_MS, undefined, { signal }).then(drain, () => {});
  }

  let subscriptions = 0;
  await forEach(async ({ copier: { hasSource, partition, ids } }) => {
    if (!hasSource) return;
    const carry = () => carrySubscriptions(clusters, partition, ids, warn);
    const carried = await retrying(partition.source, { signal, warn }, carry);
    subscriptions += carried;
  });
  await forEach(async ({ copier }) => {
    if (!(await copier.isBehind())) return;
    warn(`${copier.partition.source} is still being written to. Stop its producers and copy again.`);
  });
  if (signal.aborted) return outcome('stopped');

  for (const warning of await finishTarget(plan, source, target)) warn(warning);
  const name = copierNameOf(plan);
  await mapBounded(jobs, concurrency, async ({ topic, schemas, copier: { hasSource, partition } }) => {
    await release(target, partition.target, name);
    if (!hasSource) return;
    if (!schemas.hasAny || !sharesSchema(plan, topic)) await release(source, partition.source, name);
    else
      say(
        `Kept subscription ${name} on ${partition.source}: deleting that topic would delete its twin's schema.`,
      );
  });
  return outcome('finished', subscriptions);
}

function refuseIfAny(blockers: readonly string[], warn: (text: string) => void): void {
  if (blockers.length === 0) return;
  for (const blocker of blockers.slice(1)) warn(blocker);
  throw new Error(`${blockers[0]?.replace(/\.$/, '')}. Nothing was written`);
}

/** All partitions share one limit, so each send first waits for the bytes that any of them sent earlier. */
function byteRateLimit(bytesPerSecond: number, signal?: AbortSignal): (bytes: number) => Promise<void> {
  let freeAt = performance.now();
  return async (bytes) => {
    const now = performance.now();
    const startAt = Math.max(freeAt, now - RATE_SLACK_MS);
    freeAt = startAt + (bytes / bytesPerSecond) * 1000;
    if (startAt > now) await sleep(startAt - now, undefined, { signal }).catch(() => {});
  };
}
