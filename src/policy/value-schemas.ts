import * as v from 'valibot';
import { isObject } from '../base/is-object.js';

/** Missing and `null` are the same, and neither is stored. */
export function maybe<Value>(
  schema: v.GenericSchema<unknown, Value>,
): v.OptionalSchema<v.GenericSchema<unknown, Value | undefined>, undefined> {
  return v.optional(
    v.pipe(
      v.nullable(schema),
      v.transform((given) => given ?? undefined),
    ),
  );
}

/** Refuses an array, and drops unknown fields. */
export function object<const Entries extends v.ObjectEntries>(
  entries: Entries,
): v.GenericSchema<unknown, v.InferOutput<v.ObjectSchema<Entries, undefined>>> {
  return v.pipe(v.unknown(), v.check(isObject, 'Expected an object'), v.object(entries) as never);
}

/** Unlike `v.record`, this keeps a key such as `constructor`. */
export function mapOf<Value>(
  schema: v.GenericSchema<unknown, Value>,
): v.GenericSchema<unknown, Record<string, Value>> {
  return v.pipe(
    v.custom<Record<string, unknown>>(isObject, 'Expected an object'),
    v.transform((given) => new Map(Object.entries(given))),
    v.map(v.string(), schema),
    v.transform((entries) => Object.fromEntries(entries)),
  );
}

export function setOf<Item>(item: v.GenericSchema<unknown, Item>): v.GenericSchema<unknown, Item[]> {
  return v.pipe(
    v.array(item),
    v.transform((items) => [...new Set(items)]),
  );
}

/** For a value that is Pulsar's way to say "not set". */
export function unsetIf<Value>(
  schema: v.GenericSchema<unknown, Value>,
  meansUnset: (value: Value) => boolean,
): v.GenericSchema<unknown, Value | undefined> {
  return v.pipe(
    schema,
    v.transform((value) => (meansUnset(value) ? undefined : value)),
  );
}
