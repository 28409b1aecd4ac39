import { SCHEMA_TYPES } from '../../src/catalog/schemas/schema.js';

export const pathOf = (topic, rest = 'schema') => `schemas/public/default/${topic}/${rest}`;

export const record = (fields, name = 'Order') => ({ type: 'record', name, fields });
export const field = (name, type, more = {}) => ({ name, type, ...more });
export const typed = (type, definition?, properties = {}) => ({
  type,
  schema: definition === undefined ? '' : JSON.stringify(definition),
  properties,
});
export const avro = (...fields) => typed('AVRO', record(fields));
export const holding = (type) => avro(field('a', type));
export const wire = ({ type, schema }) => ({
  schema: { name: 's', type: SCHEMA_TYPES.indexOf(type), data: Buffer.from(schema) },
});
export const versionOf = ({ success }) => Number(success.schemaVersion.readBigInt64BE());
