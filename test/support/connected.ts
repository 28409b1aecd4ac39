import { adminOf } from './admin.js';
import { testBroker } from './test-broker.js';
import { wireClient } from './wire-client.js';

/** A broker with a binary client and an admin client. */
export async function connected(settings = {}, options = {}) {
  const broker = await testBroker({ settings, ...options });
  return { broker, client: await wireClient(broker), admin: adminOf(broker) };
}

export const valuesOf = (messages) => messages.map(({ value }) => value);

/** The REST path of a topic in public/default. */
export const topicPath = (localName) => `persistent/public/default/${localName}`;

/** All that a topic still holds. The reader acknowledges nothing and is closed, so it changes nothing. */
export async function readAll(client, topic = 'x', fields = {}) {
  const reader = await client.reader(topic, undefined, fields);
  const values = await reader.drainValues();
  await reader.close();
  return values;
}
