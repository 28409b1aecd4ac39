import { connect } from 'node:net';
import { expect, test } from 'vitest';
import { restBroker, TOPICS } from './rest-broker.js';

const deletion = (name, headers = '') =>
  `DELETE /admin/v2/${TOPICS}/${name} HTTP/1.1\r\nHost: localhost\r\n${headers}\r\n`;
const CHUNKED = 'Transfer-Encoding: chunked\r\n';

test.each([
  ['stray bytes', `${deletion('a')}{"force":true}`, [204], 'b'],
  ['stray bytes, when closing', `${deletion('a', 'Connection: close\r\n')}{}`, [204], 'b'],
  [
    'stray bytes, when offering HTTP/2',
    `${deletion('a', 'Connection: Upgrade, close\r\nUpgrade: h2c\r\n')}{}`,
    [204],
    'b',
  ],
  ['two requests and stray bytes', `${deletion('a')}${deletion('b')}{}`, [204, 204], ''],
  ['a broken body', `${deletion('a', CHUNKED)}zz\r\n`, [400], 'ab'],
  ['a request and a broken body', `${deletion('a')}${deletion('b', CHUNKED)}zz\r\n`, [204], 'b'],
  ['a broken header', deletion('a', 'no colon\r\n'), [400], 'ab'],
  ['too much header', deletion('a', `X: ${'x'.repeat(129 * 1024)}\r\n`), [431], 'ab'],
])('the answer says what was done: %s', async (_, bytes, statuses, left) => {
  const { broker, admin } = await restBroker();
  for (const name of 'ab') await admin.put(`${TOPICS}/${name}`);
  const socket = connect(Number(new URL(broker.webServiceUrl).port), '127.0.0.1');
  let text = '';
  socket.on('data', (chunk) => (text += chunk)).on('error', () => {});
  socket.write(bytes);
  await new Promise((resolve) => socket.on('close', resolve));
  expect([...text.matchAll(/HTTP\/1\.1 (\d+)/g)].map(([, status]) => Number(status))).toEqual(statuses);
  expect((await admin.get(TOPICS)).body.map((name) => name.at(-1)).join('')).toBe(left);
});
