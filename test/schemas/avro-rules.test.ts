import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { Catalog } from '../../src/catalog/catalog.js';
import { decodeAvro } from '../../src/console/avro.js';
import { openDisk } from '../storage/fixtures.js';
import { connected } from '../support/connected.js';
import { adminCliOf } from '../support/run-cli.js';
import { scratchDirectory } from '../support/test-broker.js';
import { avro, field, holding, pathOf, record, typed, versionOf, wire } from './definitions.js';

const ID = field('id', 'int');
const NULL_TEXT = field('note', 'string', { default: null });
const suit = (name, more = {}) => ({ type: 'enum', name, symbols: ['A'], ...more });
const UNREADABLE = 'org.apache.avro.SchemaValidationException: Unable to read schema';
const EXCEPTION = 'org.apache.pulsar.broker.service.schema.exceptions.IncompatibleSchemaException';

test("a change is refused where Avro's Java resolver refuses it", async () => {
  const { admin } = await connected({ schemaCompatibilityStrategy: 'BACKWARD' });
  const key = field('key', 'int', { aliases: ['id'] });
  const cases = [
    [avro(ID), avro(ID, NULL_TEXT), "field 'note' .* default is not of its type"],
    [avro(ID), avro(ID, field('s', [suit('S'), 'null'], { default: null })), 'default is not of its type'],
    [avro(ID), avro(ID, field('r', ['Order', 'null'], { default: { id: 1 } })), 'default is not of its type'],
    [avro(ID), avro(ID, field('note', ['string', 'null'], { default: null }))],
    [avro(ID), avro(ID, field('ratio', 'double', { default: 'NaN' }))],
    [holding(['null', suit('one.S')]), holding(['null', suit('two.S'), 'int']), "no branch for enum 'one.S'"],
    [holding(['null', suit('one.S')]), holding(['null', suit('two.S', { aliases: ['one.S'] }), 'int'])],
    [holding(['null', suit('one.S')]), holding(['null', suit('two.S')])],
    [avro(ID), typed('AVRO', record([key], 'Renamed')), "field 'key': it was not written"],
    [avro(ID), typed('AVRO', { ...record([key], 'Renamed'), aliases: ['Order'] })],
    [avro(ID, field('key', 'int')), avro(key), "has 'key' twice"],
    [avro(ID, NULL_TEXT), avro(key), 'aliases cannot be applied'],
  ];
  for (const [index, [earlier, later, reason]] of cases.entries()) {
    await admin.post(pathOf(index), earlier);
    expect((await admin.post(pathOf(index), later)).body, `case ${index}`).toEqual(
      reason ? { reason: expect.stringMatching(reason) } : { version: { version: 1 } },
    );
  }
});

test('a definition may hold comments, which are kept and make no new version', async () => {
  const { admin, broker, client } = await connected();
  const schema =
    '// Orders\n{"type": /* a "comment" */ "record", "name": "Order", "doc": "/* text", "fields": []}';
  expect((await admin.post(pathOf('x'), { type: 'AVRO', schema })).status).toBe(200);
  expect((await admin.get(pathOf('x'))).body.data).toBe(schema);
  expect(versionOf(await client.producer('x', wire(avro())))).toBe(0);
  const { stdout } = await adminCliOf(broker)('schemas get x');
  expect(JSON.parse(stdout).schemaInfo.schema.doc).toBe('/* text');
  expect(decodeAvro(schema, new Uint8Array())).toEqual({});

  const properties = { 'key.schema.type': 'STRING', 'value.schema.type': 'AVRO' };
  await admin.post(pathOf('pair'), {
    type: 'KEY_VALUE',
    schema: `{"key": "", "value": ${schema}}`,
    properties,
  });
  expect(JSON.parse((await admin.get(pathOf('pair'))).body.data).value.doc).toBe('/* text');

  for (const broken of [`${schema} // after`, '/* '.repeat(200_000), `/${'"\\'.repeat(200_000)}`])
    expect((await admin.post(pathOf('y'), { type: 'AVRO', schema: broken })).status).toBe(422);
});

test("a number or a boolean among a schema's properties is stored as text", async () => {
  const { admin } = await connected();
  expect((await admin.post(pathOf('x'), typed('AVRO', record([ID]), { n: 1, b: true }))).status).toBe(200);
  expect((await admin.get(pathOf('x'))).body.properties).toEqual({ n: '1', b: 'true' });
});

test("a refusal has Pulsar's words at both doors, and then the cause", async () => {
  const { admin, client } = await connected();
  await admin.post(pathOf('x'), holding('int'));
  const other = holding('string');
  const messageOf = (request) => request.then(undefined, ({ message }) => message);
  const reasonOf = async (action, schema) => (await admin.post(pathOf('x', action), schema)).body.reason;
  const refusal = (strategy) =>
    `Error during schema compatibility check with strategy ${strategy}: ${UNREADABLE}: the new schema cannot read ` +
    "what the existing one wrote: field 'a': int cannot be read as string (version 0, strategy FULL)";

  const named = `${EXCEPTION}: ${refusal('FULL')}`;
  expect(await messageOf(client.producer('x', wire(other)))).toBe(named);
  expect(await messageOf(client.request('getOrCreateSchema', { topic: 'x', ...wire(other) }))).toBe(named);
  expect(await messageOf(client.consumer('x', wire(other)))).toBe(refusal('BACKWARD'));
  expect(await reasonOf('schema', other)).toBe(refusal('FULL'));
  expect(await reasonOf('compatibility', other)).toBe(named);
  expect(await messageOf(client.producer('x', wire(typed('STRING'))))).toMatch(
    `${EXCEPTION}: Incompatible schema: exists schema type AVRO, new schema type STRING`,
  );
  expect(await reasonOf('schema', holding('Missing'))).toBe(
    "Invalid schema definition data for AVRO schema: the type 'Missing' is not defined",
  );
});

/** Writes the records as release 0.1.0 did, but for the digests that tell a reworded schema. */
async function storeLaxVersions(dataDir, topic, schemas) {
  const storage = await openDisk(dataDir);
  await new Catalog(storage.catalog).transact(async (transaction) => {
    const entries = schemas.map(({ type, schema }, version) => {
      const stored = { type, data: btoa(schema), properties: {}, timestamp: 0 };
      transaction.put(`schema-version/public/default/${topic}/${version}`, stored);
      const digest = createHash('sha256').update(`${type}:${schema}`).digest('base64');
      return { digest, meaning: digest, bytes: schema.length, version };
    });
    transaction.put(`schema/public/default/${topic}`, { nextVersion: entries.length, entries });
  });
  await storage.close();
}

test('versions that were stored under laxer rules go on serving their clients', async () => {
  const dataDir = scratchDirectory();
  await (await connected({}, { dataDir })).broker.close();
  const oddOrder = field('id', 'int', { order: 'up' });
  const versions = [avro(ID, field('more', 'int')), avro(oddOrder, NULL_TEXT), avro(oddOrder)];
  await storeLaxVersions(dataDir, 'x', versions);

  const { admin, client } = await connected({}, { dataDir });
  for (const [version, schema] of versions.entries())
    expect(versionOf(await client.producer('x', wire(schema)))).toBe(version);
  await client.consumer('x', { subscription: 'one', ...wire(versions[1]) });
  await client.consumer('x', { subscription: 'two', ...wire(versions[2]) });
  await expect(client.consumer('x', wire(versions[0]))).rejects.toThrow('has no default');

  expect((await admin.post(pathOf('y'), versions[2])).body.reason).toMatch('the order of the field');
  expect((await admin.post(pathOf('x'), avro(ID, NULL_TEXT))).status).toBe(409);
  expect((await admin.post(pathOf('x'), avro(ID))).body).toEqual({ version: { version: 3 } });
});
