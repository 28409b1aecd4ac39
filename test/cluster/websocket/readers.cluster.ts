import { expect, test } from 'vitest';
import { webSocketClient } from '../../support/websocket-client.js';
import { pathOf } from '../../websocket/door.js';
import { testReaders } from '../../websocket/reader-cases.js';
import { farTopic, refusalOf } from './door.js';

testReaders(async (settings) => {
  const doors = await farTopic(settings);
  return { ...doors, name: doors.far, rest: doors.asked.relayed };
});

test("the owner counts a relayed client under the client's own address", async () => {
  const { asked, far } = await farTopic({ maxSameAddressConsumersPerTopic: 1 });
  const from = (localAddress) => refusalOf(webSocketClient(asked, pathOf('reader', far), { localAddress }));
  expect(await from('127.0.0.2')).toEqual({ status: 101 });
  expect(await from('127.0.0.3')).toEqual({ status: 101 });
  expect((await from('127.0.0.2')).message).toMatch(/same address/i);
});
