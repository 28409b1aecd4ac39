import {
  type AvroNode,
  type AvroRecord,
  type AvroSchema,
  type AvroType,
  canonicalText,
  shortName,
} from './avro.js';
import { Renaming } from './avro-aliases.js';
import { Defaults } from './avro-defaults.js';
import { Likeness, PairMap } from './avro-pairs.js';
import { Effort } from './effort.js';
import { quoted } from './schema.js';

const PROMOTIONS: Partial<Record<AvroType['kind'], readonly AvroType['kind'][]>> = {
  int: ['long', 'float', 'double'],
  long: ['float', 'double'],
  float: ['double'],
  string: ['bytes'],
  bytes: ['string'],
};

/** How one type reads another. The steps of a recursive type form a cycle. */
interface Step {
  problem?: string;
  readonly parts: { readonly field?: string; readonly step: Step }[];
}

const READABLE: Step = { parts: [] };

function refusal(problem: string): Step {
  return { problem, parts: [] };
}

function through(step: Step): Step {
  return { parts: [{ step }] };
}

function describe(type: AvroType): string {
  return 'name' in type ? `${type.kind} ${quoted(type.name)}` : type.kind;
}

/** The problem nearest to the root, after the fields that lead to it. */
function firstProblem(root: Step): string | undefined {
  const paths = new Map([[root, '']]);
  for (const [{ problem, parts }, path] of paths) {
    if (problem) return path + problem;
    for (const { field, step } of parts)
      if (!paths.has(step)) paths.set(step, field === undefined ? path : `${path}field ${quoted(field)}: `);
  }
  return undefined;
}

/**
 * Reading with another schema than the writer's, as Avro's Java library does it. Unlike in Avro's specification, a
 * record's name and an enum's symbols do not count.
 */
class Resolution {
  readonly #effort = new Effort();
  readonly #records = new PairMap<Step>();
  readonly #renaming: Renaming;
  readonly #likeness: Likeness;
  readonly #defaults: Defaults;
  /** Java gives up at such a default, even in a branch of a union that it was only trying. */
  #unusableDefault: string | undefined;

  constructor(
    readonly reader: AvroSchema,
    readonly writer: AvroSchema,
    readonly isLax: boolean,
  ) {
    this.#renaming = new Renaming(reader, this.#effort);
    this.#likeness = new Likeness(reader, writer, this.#renaming, this.#effort);
    this.#defaults = new Defaults(reader, this.#effort);
  }

  problem(): string | undefined {
    return (
      this.#renaming.problemWith(this.writer) ??
      firstProblem(this.#step(this.reader.root, this.writer.root, 0)) ??
      this.#unusableDefault
    );
  }

  #step(readerNode: AvroNode, writerNode: AvroNode, depth: number): Step {
    this.#effort.spend(1, depth);
    const reader = this.reader.resolve(readerNode);
    const writer = this.writer.resolve(writerNode);
    if (writer.kind === 'union') {
      if (this.#likeness.holds(reader, writer, depth)) return READABLE;
      return { parts: writer.branches.map((branch) => ({ step: this.#step(reader, branch, depth + 1) })) };
    }
    if (reader.kind === 'union') return this.#unionStep(reader.branches, writer, depth);
    if (reader.kind === 'record' && writer.kind === 'record') return this.#recordStep(reader, writer, depth);
    if ('element' in reader && 'element' in writer && reader.kind === writer.kind)
      return through(this.#step(reader.element, writer.element, depth + 1));
    if (reader.kind === 'fixed' && writer.kind === 'fixed' && reader.size !== writer.size)
      return refusal(`${describe(reader)} has ${reader.size} bytes, not ${writer.size}`);
    const matches =
      'name' in reader && 'name' in writer
        ? reader.kind === writer.kind && shortName(reader.name) === shortName(this.#renaming.typeName(writer))
        : reader.kind === writer.kind || PROMOTIONS[writer.kind]?.includes(reader.kind);
    return matches ? READABLE : refusal(`${describe(writer)} cannot be read as ${describe(reader)}`);
  }

  #unionStep(nodes: readonly AvroNode[], writer: AvroType, depth: number): Step {
    this.#effort.spend(nodes.length);
    const branches = nodes.map((node) => this.reader.resolve(node));
    const name = 'name' in writer ? this.#renaming.typeName(writer) : undefined;
    const alike = branches.filter(({ kind }) => kind === writer.kind);
    const exact = alike.find((branch) => !('name' in branch) || branch.name === name);
    if (this.isLax && !exact && alike.length > 0) return READABLE;
    let similar: AvroType | undefined;
    for (const branch of alike) {
      if (branch === exact || branch.kind !== 'record' || writer.kind !== 'record') break;
      // Java tries each record before the exact one, and looks no deeper than its own fields.
      const { problem, parts } = this.#recordStep(branch, writer, depth + 1);
      this.#effort.spend(parts.length);
      if (problem || parts.some(({ step }) => step.problem)) continue;
      if (!similar || shortName(branch.name) === shortName(name ?? '')) similar = branch;
    }
    const chosen = exact ?? similar ?? branches.find(({ kind }) => PROMOTIONS[writer.kind]?.includes(kind));
    if (chosen) return through(this.#step(chosen, writer, depth + 1));
    return refusal(`the union has no branch for ${describe(writer)}`);
  }

  #recordStep(reader: AvroRecord, writer: AvroRecord, depth: number): Step {
    const known = this.#records.get(reader, writer);
    if (known) return known;
    const step = this.#records.set(reader, writer, { parts: [] });
    this.#effort.spend(writer.fields.length + reader.fields.length);
    const unread = new Map(reader.fields.map((field) => [field.name, field]));
    const names = this.#renaming.fieldNames(writer);
    for (const [index, { type }] of writer.fields.entries()) {
      const field = unread.get(names[index] as string);
      if (!field) continue;
      unread.delete(field.name);
      step.parts.push({ field: field.name, step: this.#step(field.type, type, depth + 1) });
    }
    for (const field of unread.values()) {
      if (!field.hasDefault) {
        step.problem = `field ${quoted(field.name)}: it was not written, and has no default`;
        break;
      }
      if (!this.isLax && !this.#defaults.isUsable(field))
        this.#unusableDefault ??= `field ${quoted(field.name)} of ${describe(reader)}: it was not written, and its default is not of its type`;
    }
    return step;
  }
}

/** Java applies no aliases between equal schemas. */
function areEqual(...schemas: AvroSchema[]): boolean {
  return new Set(schemas.map(({ root }) => canonicalText(root, { withEnumDefaults: false }))).size === 1;
}

/** Why the one cannot read the other, or undefined if it can. */
export function readingProblem(reader: AvroSchema, writer: AvroSchema, isLax: boolean): string | undefined {
  if (reader.hasAliases && (isLax || areEqual(reader, writer))) return undefined;
  return new Resolution(reader, writer, isLax).problem();
}
