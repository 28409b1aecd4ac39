import { scenario } from '../harness/scenario.js';

const JAVA = { clients: ['java'] };

for (const format of ['AVRO', 'JSON']) {
  scenario(
    `a consumer reads both versions of a schema in ${format}`,
    async ({ client, namespace, expect }) => {
      const received = await client.call('schemaEvolution', { topic: namespace.topic(), format });
      expect(received).toEqual(['version 0: 1', 'version 1: 2']);
    },
    JAVA,
  );

  scenario(
    `AUTO_CONSUME reads each message by its own schema in ${format}`,
    async ({ client, namespace, expect }) => {
      const received = await client.call('schemaAutoConsume', { topic: namespace.topic(), format });
      expect(received).toEqual(['[id=1]', '[id=2, note=urgent]']);
    },
    JAVA,
  );

  scenario(
    `an incompatible schema in ${format} is refused`,
    async ({ client, namespace, expect }) => {
      const args = { topic: namespace.topic(), format };
      await client.call('schemaSendOrder', args);
      const unreadable = 'org.apache.avro.SchemaValidationException: Unable to read schema';
      await expect(client.call('schemaSendTextOrder', args)).rejects.toThrow(
        new RegExp(`exceptions.IncompatibleSchemaException: .*${unreadable}`),
      );
      await expect(client.call('schemaSubscribeTextOrder', args)).rejects.toThrow(
        new RegExp(`IncompatibleSchema.*${unreadable}`),
      );
    },
    JAVA,
  );
}

for (const encoding of ['INLINE', 'SEPARATED']) {
  scenario(
    `a key and a value, ${encoding}, are read with a later schema`,
    async ({ client, namespace, expect }) => {
      expect(await client.call('schemaKeyValue', { topic: namespace.topic(), encoding })).toBe('k: 1, null');
    },
    JAVA,
  );
}
