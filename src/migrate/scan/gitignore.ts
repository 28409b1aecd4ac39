import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { decodeLoosely } from '../../base/text-encoding.js';

/** One ignore file, seen from a folder at or below its own. */
export interface Layer {
  readonly rules: Ignore;
  /** From the file's folder to this one: empty, or ending in a slash. */
  readonly prefix: string;
}

const OPTIONS = { ignorecase: false, allowRelativePaths: true };

/** The nearest file comes first. */
export function withIgnoreFile(layers: readonly Layer[], path: string): readonly Layer[] {
  return [{ rules: ignore(OPTIONS).add(decodeLoosely(readFileSync(path))), prefix: '' }, ...layers];
}

export function isIgnored(layers: readonly Layer[], name: string): boolean {
  for (const { rules, prefix } of layers) {
    const { ignored, unignored } = rules.test(prefix + name);
    if (ignored || unignored) return ignored;
  }
  return false;
}

export function descend(layers: readonly Layer[], name: string): Layer[] {
  return layers.map((layer) => {
    const prefix = `${layer.prefix}${name}/`;
    // The library remembers every path that it is asked about, so each folder gets a copy.
    const rules = ignore(OPTIONS).add(layer.rules);
    // The user named this folder, or a nearer file took it back in.
    if (layer.rules.ignores(prefix)) rules.add(`!/${prefix.replace(/[\\*?[\]]/g, '\\$&')}`);
    return { rules, prefix };
  });
}

/** The files above a folder, up to the root of its repository. Undefined outside one. */
export function layersAbove(folder: string): readonly Layer[] | undefined {
  if (existsSync(join(folder, '.git'))) return withOptionalFile([], join(folder, '.git/info/exclude'));
  const parent = dirname(folder);
  const layers = parent === folder ? undefined : layersAbove(parent);
  return layers && descend(withOptionalFile(layers, join(parent, '.gitignore')), basename(folder));
}

function withOptionalFile(layers: readonly Layer[], path: string): readonly Layer[] {
  return existsSync(path) ? withIgnoreFile(layers, path) : layers;
}
