import {
  FIELD_NAMES,
  Generator,
  NAMESPACES,
  ODD_VALUES,
  PRIMITIVES,
  SYMBOLS,
  TYPE_NAMES,
} from './generate.js';

const ODD_NAMES = ['$a', 'A$B', 'é', '𝒜', '1a', 'a-b', '', 'int', 'array', 'map', 'record'];
const KEYS = 'type name aliases fields symbols size items values default order doc extra'.split(' ');
const COMMENTS = ['/* "a" */', '// b\n', '// c\r', '/**/', '/* open', '# d\n', '\u0000'];

/** Every type, field and place for a type in a schema. */
function partsOf(root) {
  const parts = { places: [], fields: [], records: [], named: [], unions: [], enums: [], objects: [] };
  const walk = (holder, key, enclosing) => {
    const type = holder[key];
    parts.places.push({ holder, key, enclosing });
    if (Array.isArray(type)) {
      parts.unions.push(type);
      for (const index of type.keys()) walk(type, index, enclosing);
    }
    if (!type?.type) return;
    parts.objects.push(type);
    for (const inner of ['items', 'values']) if (inner in type) walk(type, inner, enclosing);
    if (!type.name) return;
    const namespace = type.name.includes('.') ? type.name.slice(0, -2) : (type.namespace ?? enclosing);
    parts.named.push({ type, namespace });
    if (type.symbols) parts.enums.push(type);
    if (type.fields) parts.records.push({ fields: type.fields, namespace });
    for (const field of type.fields ?? []) {
      parts.fields.push(field);
      parts.objects.push(field);
      walk(field, 'type', namespace);
    }
  };
  walk(root, 'schema', '');
  return parts;
}

/** Gives a type another full name, in its references too. */
function rename({ type, namespace }, newName, parts, g) {
  const short = type.name.split('.').at(-1);
  const oldName = `${namespace}.${short}`;
  for (const { holder, key } of parts.places)
    if ([short, oldName].includes(holder[key])) holder[key] = newName.replace(/^\./, '');
  type.name = newName;
  if (g.chance(0.4)) type.aliases = [g.chance(0.7) ? oldName : short];
}

function reorder(list, g) {
  list.push(...list.splice(g.below(list.length), 1));
}

/** What each change applies to, and what it does. */
const CHANGES = [
  ['places', ({ holder, key, enclosing }, g) => Object.assign(holder, { [key]: g.type(1, enclosing) })],
  ['places', ({ holder, key }, g) => Object.assign(holder, { [key]: g.pick(PRIMITIVES) })],
  [
    'places',
    ({ holder, key }, g) =>
      Object.assign(holder, { [key]: g.chance(0.7) ? ['null', holder[key]] : [holder[key], 'null'] }),
  ],
  ['records', ({ fields, namespace }, g) => fields.push(g.field('added', 2, namespace))],
  ['records', ({ fields, namespace }, g) => fields.unshift(g.field('first', 0, namespace))],
  ['records', ({ fields }, g) => fields.splice(g.below(fields.length), 1)],
  ['records', ({ fields }, g) => reorder(fields, g)],
  ['fields', (field, g) => Object.assign(field, { default: g.pick(ODD_VALUES) })],
  ['fields', (field) => delete field.default],
  [
    'fields',
    (field, g) => Object.assign(field, { name: 'renamed', aliases: g.chance(0.8) ? [field.name] : [] }),
  ],
  ['fields', (field, g) => Object.assign(field, { aliases: g.some(FIELD_NAMES, 1, 2) })],
  [
    'named',
    (named, g, parts) => rename(named, `${named.namespace}.${g.pick(['New', ...TYPE_NAMES])}`, parts, g),
  ],
  [
    'named',
    (named, g, parts) =>
      rename(named, `${g.pick(NAMESPACES)}.${named.type.name.split('.').at(-1)}`, parts, g),
  ],
  ['named', ({ type }, g) => Object.assign(type, { namespace: g.pick(NAMESPACES) })],
  ['named', ({ type }, g) => Object.assign(type, { aliases: g.some(TYPE_NAMES, 1, 3) })],
  ['named', ({ type }, g) => Object.assign(type, { size: g.below(3) })],
  ['enums', (type, g) => Object.assign(type, { symbols: g.some(SYMBOLS, 0, 3) })],
  ['enums', (type, g) => Object.assign(type, { default: g.pick(SYMBOLS) })],
  ['unions', (branches, g) => branches.splice(g.below(branches.length + 1), 0, g.type(1, ''))],
  ['unions', (branches, g) => branches.unshift(g.record(1, 'two'))],
  ['unions', (branches, g) => branches.splice(g.below(branches.length), 1)],
  ['unions', reorder],
];

/** Changes that may leave no schema to change further. */
const DAMAGE = [
  ['objects', (object, g) => Object.assign(object, { [g.pick(KEYS)]: g.pick(ODD_VALUES) })],
  ['objects', (object, g) => delete object[g.pick(Object.keys(object))]],
  ['objects', (object, g) => Object.assign(object, { name: g.pick(ODD_NAMES) })],
  ['named', (named, g, parts) => rename(named, g.pick(ODD_NAMES), parts, g)],
  ['named', ({ type }, g) => Object.assign(type, { aliases: [g.pick(ODD_NAMES)] })],
  ['enums', ({ symbols }, g) => symbols.push(g.pick(ODD_NAMES))],
  ['fields', (field, g) => Object.assign(field, { order: g.pick(['IGNORE', 'descending', 'up']) })],
];

function apply(changes, root, g) {
  const parts = partsOf(root);
  const [kind, change] = g.pick(changes.filter(([each]) => parts[each].length > 0)) ?? [];
  change?.(g.pick(parts[kind]), g, parts);
}

function textOf({ schema }, g) {
  const text = JSON.stringify(schema);
  if (g.chance(0.93)) return text;
  const at = g.pick([0, text.length, g.below(text.length), text.indexOf(',') + 1]);
  return (text.slice(0, at) + g.pick(COMMENTS) + text.slice(at)).toWellFormed();
}

/** A schema and a changed one, as texts. */
export function generatePair(random) {
  const g = new Generator(random);
  const first = { schema: g.schema() };
  if (g.chance(0.2)) apply(CHANGES, first, g);
  const second = structuredClone(first);
  for (let left = 1 + g.below(3); left > 0; left--) apply(CHANGES, second, g);
  if (g.chance(0.15)) apply(DAMAGE, second, g);
  return [JSON.stringify(first.schema), textOf(second, g)];
}
