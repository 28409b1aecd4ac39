import fc from 'fast-check';
import { expect, test } from 'vitest';
import { message } from '../../src/protocol/codec.js';
import { adminOf } from '../support/admin.js';
import { connected, topicPath } from '../support/connected.js';
import { adminCliOf } from '../support/run-cli.js';
import { scratchDirectory, testBroker } from '../support/test-broker.js';
import { upgradeAnswer } from '../support/websocket-client.js';
import { avro, field, holding, pathOf, record, typed, versionOf, wire } from './definitions.js';

const NAMESPACE = 'namespaces/public/default';
const refusal = (reason) => ({ code: 'IncompatibleSchema', message: expect.stringMatching(reason) });

const ID = field('id', 'int');
const NOTE = field('note', ['null', 'string'], { default: null });
const STRING = typed('STRING');

function native(root) {
  const named = message({ name: [1, 'string'] });
  const file = message({ name: [1, 'string'], package: [2, 'string'], messages: [4, named, 'repeated'] });
  const files = [{ name: 'shop.proto', package: 'shop', messages: [{ name: 'A' }, { name: 'B' }] }];
  const set = message({ files: [1, file, 'repeated'] }).encode({ files });
  return typed('PROTOBUF_NATIVE', {
    fileDescriptorSet: set.toString('base64'),
    rootMessageTypeName: root,
    rootFileDescriptorName: 'shop.proto',
  });
}

const pair = (keyType, ...fields) =>
  typed(
    'KEY_VALUE',
    { key: '', value: record(fields) },
    { 'key.schema.type': keyType, 'value.schema.type': 'AVRO' },
  );

test('partitions share one history, which knows equal schemas, survives a restart and goes with the topic', async () => {
  const dataDir = scratchDirectory();
  const first = await connected({}, { dataDir });
  await first.admin.put(`${topicPath('x')}/partitions`, 2);
  const racing = [0, 1].map((index) => first.client.producer(`x-partition-${index}`, wire(avro(ID))));
  expect((await Promise.all(racing)).map(versionOf)).toEqual([0, 0]);
  const created = await first.client.request('getOrCreateSchema', {
    topic: 'x-partition-1',
    ...wire(avro(ID, NOTE)),
  });
  expect(created.schemaVersion.toString('hex')).toBe('0000000000000001');
  await first.broker.close();

  const { client, admin } = await connected({}, { dataDir });
  const reworded = avro({ doc: 'The number', type: { type: 'int' }, name: 'id' });
  expect(versionOf(await client.producer('x-partition-0', wire(reworded)))).toBe(0);
  expect((await client.producer('x-partition-0')).success.schemaVersion).toHaveLength(0);
  const read = async (schemaVersion?) =>
    String((await client.request('getSchema', { topic: 'x', schemaVersion })).schema.data);
  expect([await read(Buffer.alloc(8)), await read()]).toEqual([avro(ID).schema, avro(ID, NOTE).schema]);
  await expect(read(Buffer.alloc(3))).rejects.toMatchObject(refusal('8 bytes'));

  await admin.delete(`${topicPath('x-partition-1')}?force=true`);
  expect((await admin.get(pathOf('x', 'schemas'))).body.getSchemaResponses).toHaveLength(2);
  await admin.delete(`${topicPath('x')}/partitions?force=true`);
  await expect(read()).rejects.toMatchObject({ code: 'TopicNotFound' });
});

test('of two schemas that race and disagree, one is added', async () => {
  const { admin } = await connected();
  const answers = await Promise.all([avro(ID), STRING].map((schema) => admin.post(pathOf('x'), schema)));
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 409]);
});

test('a deletion takes a version, unless it is forced', async () => {
  const { admin } = await connected();
  await admin.post(pathOf('x'), avro(ID));
  expect((await admin.delete(pathOf('x'))).body).toEqual({ version: 1 });
  expect((await admin.get(pathOf('x', 'schema/0'))).status).toBe(404);
  expect((await admin.post(pathOf('x'), STRING)).body).toEqual({ version: { version: 2 } });
  await admin.delete(pathOf('x', 'schema?force=true'));
  expect((await admin.post(pathOf('x', 'version'), STRING)).body).toEqual({ version: -1 });
  expect((await admin.post(pathOf('x'), STRING)).body).toEqual({ version: { version: 0 } });
});

test('each strategy allows its own changes', async () => {
  const { admin } = await connected();
  const changes = {
    optional: avro(field('a', 'long'), NOTE),
    widened: holding('double'),
    narrowed: holding('int'),
    clashesWithFirst: avro(field('a', 'long'), field('old', 'string', { default: '' })),
    otherType: STRING,
  };
  const setStrategy = (strategy) => admin.put(`${NAMESPACE}/schemaCompatibilityStrategy`, strategy);
  await admin.post(pathOf('x'), avro(field('a', 'long'), field('old', 'int', { default: 0 })));
  await admin.post(pathOf('x'), holding('long'));
  for (const [strategy, expected] of Object.entries({
    FULL: 'optional clashesWithFirst',
    BACKWARD: 'optional widened clashesWithFirst',
    FORWARD: 'optional narrowed clashesWithFirst',
    FULL_TRANSITIVE: 'optional',
    BACKWARD_TRANSITIVE: 'optional widened',
    FORWARD_TRANSITIVE: 'optional narrowed',
    ALWAYS_COMPATIBLE: Object.keys(changes).join(' '),
    ALWAYS_INCOMPATIBLE: '',
  })) {
    await setStrategy(strategy);
    const allowed = [];
    for (const [name, schema] of Object.entries(changes))
      if ((await admin.post(pathOf('x', 'compatibility'), schema)).status === 202) allowed.push(name);
    expect(allowed.join(' '), strategy).toBe(expected);
  }
});

test("a topic's strategy wins over its namespace's, that over the older one, and that over the setting", async () => {
  const { admin } = await connected({ schemaCompatibilityStrategy: 'FORWARD' });
  await admin.put(topicPath('x'));
  const inForce = async () =>
    (await admin.post(pathOf('x', 'compatibility'), STRING)).body.schemaCompatibilityStrategy;
  expect(await inForce()).toBe('FORWARD');
  for (const [path, value, expected = value] of [
    [`${NAMESPACE}/schemaAutoUpdateCompatibilityStrategy`, 'Backward', 'BACKWARD'],
    [`${NAMESPACE}/schemaCompatibilityStrategy`, 'FULL_TRANSITIVE'],
    [`${topicPath('x')}/schemaCompatibilityStrategy`, 'ALWAYS_COMPATIBLE'],
  ]) {
    await admin.put(path, value);
    expect(await inForce()).toBe(expected);
  }
});

test('a change is judged by the rules of its type, and a refusal gives the reason', async () => {
  const { admin } = await connected({
    schemaCompatibilityStrategy: 'BACKWARD',
    schemaJsonAllowLegacyJacksonFormat: true,
  });
  const list = (type) => avro(field('value', type), field('next', ['null', 'Order']));
  const legacy = (id) => typed('JSON', { type: 'object', id });
  const cases = [
    [list('int'), list('long')],
    [holding('int'), holding(['null', 'double'])],
    [avro(ID), avro(field('key', 'int', { aliases: ['id'] }))],
    [avro(ID), avro(ID, field('$more', ['null', 'int'], { default: 5 }))],
    [pair('STRING', ID), pair('STRING', ID, NOTE)],
    [legacy('a'), typed('JSON', record([ID]))],
    [
      holding(record([ID], 'In')),
      holding(record([field('id', 'string')], 'In')),
      "field 'a': field 'id': int cannot be read as string",
    ],
    [holding(['null', 'int']), holding('int'), 'null cannot be read as int'],
    [holding('string'), holding(['null', 'int']), 'no branch for string'],
    [avro(ID), avro(ID, field('more', 'int')), "field 'more': .* no default"],
    [pair('STRING', ID), pair('INT64', ID, NOTE), 'in the key: exists schema type STRING'],
    [native('shop.A'), native('shop.B'), "root message changes from 'shop.A'"],
    [legacy('a'), legacy('b'), 'the id changes'],
  ];
  for (const [index, [earlier, later, reason]] of cases.entries()) {
    await admin.post(pathOf(index), earlier);
    const { body } = await admin.post(pathOf(index), later);
    expect(body, `case ${index}`).toEqual(
      reason ? { reason: expect.stringMatching(reason) } : { version: { version: 1 } },
    );
  }
  expect((await admin.get(pathOf(4))).body.data).toBe(pair('STRING', ID, NOTE).schema);
});

test('an invalid schema is refused with the reason, and nothing is stored', async () => {
  const { admin, client } = await connected();
  for (const [schema, reason] of [
    [{ type: 'AVRO', schema: '{' }, 'not valid JSON'],
    [{ type: 'AVRO', schema: '['.repeat(50_000) + ']'.repeat(50_000) }, 'nested more than 256'],
    [typed('XML'), "'XML' is no schema type"],
    [typed('AUTO_CONSUME'), 'for consumers'],
    [typed('INT8', 1), 'takes no definition'],
    [typed('AVRO', ['null', 'int']), 'cannot be a union'],
    [typed('JSON', { type: 'object' }), 'schemaJsonAllowLegacyJacksonFormat'],
    [typed('KEY_VALUE', {}), 'a key and a value'],
    [holding('Missing'), "'Missing' is not defined"],
    [holding(['int', 'int']), "'int' twice"],
    [holding(record([ID])), "'Order' is defined twice"],
    [avro(ID, ID), "'id' twice"],
    [avro(field('a-b', 'int')), 'not a legal name'],
    [native('shop.C'), "no message 'shop.C'"],
  ]) {
    expect(await admin.post(pathOf('x'), schema)).toEqual({
      status: 422,
      body: { reason: expect.stringContaining(reason) },
    });
  }
  await expect(client.producer('x', wire({ type: 'KEY_VALUE', schema: 'abcdef' }))).rejects.toMatchObject(
    refusal('cut short'),
  );
  await expect(client.producer('x', wire(typed('NONE', 'x'.repeat(1 << 20))))).rejects.toMatchObject(
    refusal('over 1048576 bytes'),
  );
  expect((await admin.get(pathOf('x'))).status).toBe(404);
});

test('a definition with any value in any place is taken or refused, and never fails the broker', async () => {
  const { admin } = await connected({ schemaCompatibilityStrategy: 'FULL_TRANSITIVE' });
  const odd = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom('__proto__', 'Order', 'record', 'enum', 'fixed', 'map', '.', ''),
  );
  const key = fc.constantFrom('type', 'name', 'namespace', 'aliases', 'fields', 'default', '__proto__');
  for (const [place, value, inField] of fc.sample(fc.tuple(key, odd, fc.boolean()), {
    seed: 5,
    numRuns: 120,
  })) {
    const definition = inField ? record([{ ...ID, [place]: value }]) : { ...record([ID]), [place]: value };
    const { status } = await admin.post(pathOf('x'), typed('AVRO', definition));
    expect([200, 409, 422], JSON.stringify(definition)).toContain(status);
  }
});

test('a chain of types that is too long to compare is refused', async () => {
  const { admin } = await connected();
  const links = Array.from({ length: 2000 }, (_, index) =>
    field(`f${index}`, record([field('next', index < 1999 ? `R${index + 1}` : 'int')], `R${index}`)),
  );
  expect((await admin.post(pathOf('x'), avro(...links))).status).toBe(200);
  expect((await admin.post(pathOf('x'), avro(...links, NOTE))).body.reason).toMatch('500 levels');
});

test('a consumer gives its schema to an unused topic, and must be able to read any other', async () => {
  const { admin, client } = await connected();
  await client.consumer('x', { subscription: 'auto', ...wire(typed('AUTO_CONSUME')) });
  await client.consumer('x', { subscription: 'first', ...wire(avro(ID)) });
  await client.consumer('x', { subscription: 'wider', ...wire(avro(field('id', 'long'))) });
  await expect(client.consumer('x', wire(STRING))).rejects.toMatchObject(refusal('exists schema type AVRO'));
  expect((await admin.get(pathOf('x'))).body).toMatchObject({ version: 0, data: avro(ID).schema });

  await client.producer('bytes');
  await expect(client.consumer('bytes', wire(STRING))).rejects.toMatchObject(refusal('active topic'));
});

test('ALWAYS_INCOMPATIBLE takes a producer with the known schema, but no consumer with one', async () => {
  const { client } = await connected({ schemaCompatibilityStrategy: 'ALWAYS_INCOMPATIBLE' });
  await client.consumer('x', { subscription: 'first', ...wire(avro(ID)) });
  expect(versionOf(await client.producer('x', wire(avro(ID))))).toBe(0);
  await expect(client.consumer('x', wire(avro(ID)))).rejects.toMatchObject(refusal('ALWAYS_INCOMPATIBLE'));
  await client.consumer('x', wire(typed('AUTO_CONSUME')));
});

test.each([
  ['settings', { isAllowAutoUpdateSchemaEnabled: false, isSchemaValidationEnforced: true }],
  ['policies', undefined],
])('%s can keep clients to the uploaded schemas', async (_by, settings) => {
  const { admin, client } = await connected(settings);
  await client.producer('x');
  if (!settings) {
    await admin.post(`${NAMESPACE}/isAllowAutoUpdateSchema`, false);
    await admin.post(`${NAMESPACE}/schemaValidationEnforced`, true);
  }
  await expect(client.producer('x', wire(avro(ID)))).rejects.toMatchObject(
    refusal('auto updating is disabled'),
  );
  await admin.post(pathOf('x'), avro(ID));
  expect(versionOf(await client.producer('x', wire(avro(ID))))).toBe(0);
  await expect(client.producer('x')).rejects.toMatchObject(refusal('without a schema'));
  await expect(
    client.request('getOrCreateSchema', { topic: 'x', ...wire(typed('NONE')) }),
  ).rejects.toMatchObject(refusal('without a schema'));
});

test('a namespace shows the setting that forbids new schemas, and may be created to allow them', async () => {
  const { admin, client } = await connected({ isAllowAutoUpdateSchemaEnabled: false });
  expect((await admin.get(`${NAMESPACE}/isAllowAutoUpdateSchema`)).body).toBe(false);
  expect((await admin.get(NAMESPACE)).body.is_allow_auto_update_schema).toBe(false);
  await admin.put('namespaces/public/open', { is_allow_auto_update_schema: true });
  expect(versionOf(await client.producer('public/open/x', wire(avro(ID))))).toBe(0);
});

test('a schema that races the deletion of its namespace does not outlive it', async () => {
  const admin = adminOf(await testBroker({ dataDir: scratchDirectory() }));
  const path = 'schemas/public/n/x/schema';
  for (let round = 0; round < 20; round++) {
    await admin.put('namespaces/public/n');
    expect((await admin.get(path)).status).toBe(404);
    await Promise.all([admin.delete('namespaces/public/n'), admin.post(path, avro(ID))]);
  }
});

test('the command line uploads, shows, tests and deletes a schema', async () => {
  const cli = adminCliOf((await connected()).broker);
  const printed = async (command) => JSON.parse((await cli(`schemas ${command}`)).stdout);
  expect((await cli('schemas upload x -f test/schemas/order.json')).code).toBe(0);
  const schemaInfo = { name: 'x', type: 'AVRO', schema: record([ID]), properties: { owner: 'shop' } };
  expect(await printed('get x')).toMatchObject({ version: 0, schemaInfo });
  expect(await printed('get x --all-version')).toMatchObject([schemaInfo]);
  expect(await printed('metadata x')).toMatchObject({ index: [{ version: 0 }] });
  expect(await printed('compatibility x -f test/schemas/order.json')).toMatchObject({ compatibility: true });
  expect((await cli('schemas upload x -f missing.json')).stderr).toMatch("schema file 'missing.json'");
  await cli('schemas delete x');
  expect(await cli('schemas get x')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Schema not found'),
  });
});

test('validation enforcement holds for WebSocket producers', async () => {
  const { broker, client } = await connected({ isSchemaValidationEnforced: true });
  await client.producer('x', wire(STRING));
  expect((await upgradeAnswer(broker, `/ws/v2/producer/${topicPath('x')}`)).status).toBe(409);
});

test('a schema without a topic goes with its namespace', async () => {
  const { admin } = await connected();
  expect((await admin.post(pathOf('never'), STRING)).status).toBe(200);
  await admin.delete(NAMESPACE);
  await admin.put(NAMESPACE);
  expect((await admin.get(pathOf('never'))).status).toBe(404);
});
