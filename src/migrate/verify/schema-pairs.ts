import { isDeepStrictEqual } from 'node:util';
import { parseCommentedJson } from '../../base/commented-json.js';
import { failedWith } from '../../client/client-error.js';
import { toProperties, type WireSchema } from '../../protocol/shared-types.js';
import type { Cluster } from '../cluster.js';
import type { Clusters, Partition } from '../copy/partition.js';

/** A copy's schema version may differ from its original's. What the two stand for may not. */
export class SchemaPairs {
  readonly #pairs = new Set<string>();

  add(source: Buffer | undefined, target: Buffer | undefined): void {
    if (!source?.length && !target?.length) return;
    this.#pairs.add(`${source?.toString('hex') ?? ''} ${target?.toString('hex') ?? ''}`);
  }

  async difference(clusters: Clusters, partition: Partition, notes: string[]): Promise<string | undefined> {
    for (const pair of this.#pairs) {
      const [source, target] = pair.split(' ');
      if (!source || !target) return 'an entry has a schema version on one side only';
      const original = await schemaOf(clusters.source, partition.source, source);
      const copy = await schemaOf(clusters.target, partition.target, target);
      const [from, to] = [BigInt(`0x${source}`), BigInt(`0x${target}`)];
      if (!original) notes.push(`the source no longer has schema version ${from}, so it was not compared`);
      else if (!copy) return `entries use schema version ${to}, which the target lacks`;
      else if (!isDeepStrictEqual(meaningOf(original), meaningOf(copy))) {
        return `the target's schema version ${to} is not the source's version ${from}`;
      }
    }
    return undefined;
  }
}

/** A broker takes two definitions that differ only in spacing, comments or properties for one. */
function meaningOf({ type, data, properties }: WireSchema): unknown {
  const encoding = toProperties(properties)['kv.encoding.type'];
  try {
    return [type, parseCommentedJson(data.toString())];
  } catch {
    return [type, encoding, data.toString('latin1').replace(/[^!-~]/g, '')];
  }
}

async function schemaOf({ wire }: Cluster, topic: string, version: string): Promise<WireSchema | undefined> {
  const schemaVersion = Buffer.from(version, 'hex');
  try {
    return (await wire.atOwnerOf(topic, (owner) => owner.request('getSchema', { topic, schemaVersion })))
      .schema;
  } catch (error) {
    if (failedWith(error, 'TopicNotFound')) return undefined;
    throw error;
  }
}
