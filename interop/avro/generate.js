// Few names, so that types, fields and aliases often meet.
export const PRIMITIVES = ['null', 'boolean', 'int', 'long', 'float', 'double', 'bytes', 'string'];
export const TYPE_NAMES = ['A', 'B', 'C', 'D', 'E', 'F', 'G', 'H'];
export const NAMESPACES = ['', 'one', 'two', 'one.two'];
export const FIELD_NAMES = ['a', 'b', 'c', 'd', 'e', 'constructor'];
export const SYMBOLS = ['X', 'Y', 'Z'];
export const ODD_VALUES = [
  null,
  true,
  0,
  1.5,
  2 ** 31,
  1e30,
  '',
  'X',
  'NaN',
  '1e3f',
  [],
  [1],
  ['X'],
  {},
  { a: 1 },
];

const kindOf = (type) => (Array.isArray(type) ? 'union' : (type.type ?? type));

/** Makes schemas from a source of numbers between 0 and 1. Nearly all are valid. */
export class Generator {
  #names = [];

  constructor(random) {
    this.random = random;
  }

  chance(odds) {
    return this.random() < odds;
  }

  below(count) {
    return Math.floor(this.random() * count);
  }

  pick(list) {
    return list[this.below(list.length)];
  }

  some(list, least, most) {
    const rest = [...list];
    return Array.from(
      { length: least + this.below(most - least + 1) },
      () => rest.splice(this.below(rest.length), 1)[0],
    );
  }

  schema() {
    this.#names = [];
    return this.chance(0.9) ? this.record(3, '') : this.type(3, '');
  }

  type(depth, namespace) {
    const kinds = ['primitive', 'primitive', 'enum', 'fixed', 'reference'];
    if (depth > 0) kinds.push('record', 'record', 'union', 'union', 'union', 'array', 'map');
    const kind = this.pick(kinds);
    const hasFreeName = this.#names.length < TYPE_NAMES.length;
    if (kind === 'union') return this.union(depth, namespace);
    if (kind === 'array') return { type: kind, items: this.type(depth - 1, namespace) };
    if (kind === 'map') return { type: kind, values: this.type(depth - 1, namespace) };
    if (kind === 'reference' && this.#names.length > 0) return this.#reference(namespace);
    if (kind === 'record' && hasFreeName) return this.record(depth, namespace);
    if (kind === 'enum' && hasFreeName)
      return { ...this.#named(kind, namespace).head, symbols: this.some(SYMBOLS, 1, 3) };
    if (kind === 'fixed' && hasFreeName) return { ...this.#named(kind, namespace).head, size: this.below(3) };
    if (this.chance(0.1))
      return { type: this.pick(['int', 'long', 'string']), logicalType: this.pick(['date', 'uuid']) };
    return this.pick(PRIMITIVES);
  }

  union(depth, namespace) {
    const branches = this.chance(0.5) ? ['null'] : [];
    for (let left = this.below(4); left > 0; left--) {
      const defined = this.#names.length;
      const branch =
        this.chance(0.3) && defined < TYPE_NAMES.length
          ? this.record(depth - 1, namespace)
          : this.type(depth - 1, namespace);
      const isRepeat = !branch.name && branches.some((other) => kindOf(other) === kindOf(branch));
      if (Array.isArray(branch) || isRepeat) this.#names.length = defined;
      else branches.push(branch);
    }
    return branches;
  }

  record(depth, enclosing) {
    const { head, namespace } = this.#named(this.chance(0.05) ? 'error' : 'record', enclosing);
    const names = this.some(FIELD_NAMES, 0, depth > 2 ? 4 : 2);
    return { ...head, fields: names.map((name) => this.field(name, depth - 1, namespace)) };
  }

  field(name, depth, namespace) {
    const made = this.type(depth, namespace);
    // A record that holds itself with no way out has no values.
    const isReference = !['union', 'array', 'map', ...PRIMITIVES].includes(kindOf(made)) && !made.name;
    const type = isReference && this.chance(0.9) ? this.some(['null', made], 2, 2) : made;
    return this.chance(0.5) ? { name, type, default: this.defaultOf(type) } : { name, type };
  }

  defaultOf(type) {
    if (this.chance(0.08)) return this.pick(ODD_VALUES);
    switch (kindOf(type)) {
      case 'union':
        return type.length === 0 ? null : this.defaultOf(this.chance(0.7) ? type[0] : this.pick(type));
      case 'record':
      case 'error':
        return Object.fromEntries(
          type.fields
            .filter(() => this.chance(0.85))
            .map((field) => [field.name, this.defaultOf(field.type)]),
        );
      case 'array':
        return this.chance(0.5) ? [] : [this.defaultOf(type.items)];
      case 'map':
        return this.chance(0.5) ? {} : { k: this.defaultOf(type.values) };
      case 'enum':
        return this.pick(type.symbols);
      case 'null':
        return null;
      case 'boolean':
        return true;
      case 'string':
      case 'bytes':
      case 'fixed':
        return 'x';
      default:
        return PRIMITIVES.includes(kindOf(type)) ? 1 : this.pick([{}, 'X']);
    }
  }

  #named(type, enclosing) {
    const name =
      this.pick(TYPE_NAMES.filter((each) => !this.#names.some((taken) => taken.name === each))) ?? 'Last';
    const namespace = this.chance(0.6) ? enclosing : this.pick(NAMESPACES);
    this.#names.push({ name, namespace });
    if (namespace && this.chance(0.3)) return { namespace, head: { type, name: `${namespace}.${name}` } };
    return { namespace, head: namespace === enclosing ? { type, name } : { type, name, namespace } };
  }

  #reference(enclosing) {
    const { name, namespace } = this.pick(this.#names);
    const text = !namespace || (namespace === enclosing && this.chance(0.5)) ? name : `${namespace}.${name}`;
    return this.chance(0.1) ? { type: text } : text;
  }
}
