import { type AvroNode, type AvroSchema, type AvroType, shortName } from './avro.js';
import type { Renaming } from './avro-aliases.js';
import type { Effort } from './effort.js';

/** What is known of pairs of a reader's type and a writer's. */
export class PairMap<Value> {
  readonly #byReader = new Map<AvroType, Map<AvroType, Value>>();

  get(reader: AvroType, writer: AvroType): Value | undefined {
    return this.#byReader.get(reader)?.get(writer);
  }

  set(reader: AvroType, writer: AvroType, value: Value): Value {
    this.#byReader.set(reader, (this.#byReader.get(reader) ?? new Map()).set(writer, value));
    return value;
  }
}

interface Pair {
  differs: boolean;
  /** The pairs that hold this one. In a recursive type, they may be done before it is. */
  readonly holders: Pair[];
}

function markDifferent(pair: Pair): void {
  const marked = [pair];
  for (const each of marked) {
    each.differs = true;
    for (const holder of each.holders.splice(0)) marked.push(holder);
  }
}

function partsOf(type: AvroType): readonly AvroNode[] {
  if (type.kind === 'record') return type.fields.map((field) => field.type);
  if (type.kind === 'union') return type.branches;
  return 'element' in type ? [type.element] : [];
}

/** Tells whether two types are the same but for namespaces, defaults and attributes. */
export class Likeness {
  readonly #pairs = new PairMap<Pair>();

  constructor(
    readonly reader: AvroSchema,
    readonly writer: AvroSchema,
    readonly renaming: Renaming,
    readonly effort: Effort,
  ) {}

  holds(reader: AvroType, writer: AvroType, depth: number): boolean {
    return !this.#pair(reader, writer, depth).differs;
  }

  #pair(reader: AvroType, writer: AvroType, depth: number): Pair {
    this.effort.spend(1, depth);
    if (reader.kind !== writer.kind) return { differs: true, holders: [] };
    const isNamed = 'name' in reader;
    const known = isNamed && this.#pairs.get(reader, writer);
    if (known) return known;
    const pair: Pair = { differs: !this.#sameOutline(reader, writer), holders: [] };
    if (isNamed) this.#pairs.set(reader, writer, pair);
    if (pair.differs) return pair;
    const written = partsOf(writer);
    for (const [index, node] of partsOf(reader).entries()) {
      const part = this.#pair(
        this.reader.resolve(node),
        this.writer.resolve(written[index] as AvroNode),
        depth + 1,
      );
      if (part.differs) {
        markDifferent(pair);
        break;
      }
      part.holders.push(pair);
    }
    return pair;
  }

  #sameOutline(reader: AvroType, writer: AvroType): boolean {
    if (
      'name' in reader &&
      'name' in writer &&
      shortName(reader.name) !== shortName(this.renaming.typeName(writer))
    )
      return false;
    if (reader.kind === 'fixed' && writer.kind === 'fixed') return reader.size === writer.size;
    if (reader.kind === 'enum' && writer.kind === 'enum')
      return this.#sameNames(reader.symbols, writer.symbols);
    if (reader.kind === 'record' && writer.kind === 'record')
      return this.#sameNames(
        reader.fields.map(({ name }) => name),
        this.renaming.fieldNames(writer),
      );
    return partsOf(reader).length === partsOf(writer).length;
  }

  #sameNames(some: readonly string[], others: readonly string[]): boolean {
    this.effort.spend(some.length + others.length);
    return some.length === others.length && some.every((name, index) => name === others[index]);
  }
}
