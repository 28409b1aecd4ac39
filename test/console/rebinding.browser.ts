import { expect, onTestFinished, test } from 'vitest';
import { startBroker } from '../../dist/index.js';
import { launchChromium } from '../../tools/chromium.js';
import { adminOf } from '../support/admin.js';
import { wireClient } from '../support/wire-client.js';

const TOPIC = 'persistent/public/default/t';

/** Runs in the page, whose own origin the broker now seems to be. */
async function tryEveryDoor(topic) {
  const read = async (path, method = 'GET') => {
    const response = await fetch(path, { method });
    return { status: response.status, text: await response.text() };
  };
  const socket = new WebSocket(`ws://${location.host}/ws/v2/reader/${topic}?messageId=earliest`);
  return {
    socket: await new Promise((resolve) => {
      socket.onmessage = ({ data }) => resolve(atob(JSON.parse(data).payload));
      socket.onclose = () => resolve('closed');
    }),
    peek: await read(`/admin/v2/${topic}/subscription/spy/position/1`),
    create: await read(`/admin/v2/${topic}2`, 'PUT'),
    metrics: await read('/metrics'),
    console: await read('/ui'),
  };
}

test('a page whose name points at the broker gets nothing, until the operator adds that name', async () => {
  const broker = await startBroker();
  onTestFinished(() => broker.close());
  const admin = adminOf(broker);
  await (await (await wireClient(broker)).producer('t')).send('secret');
  const browser = await launchChromium([
    '--host-resolver-rules=MAP rebound.example 127.0.0.1, MAP * ~NOTFOUND',
    '--no-proxy-server',
  ]);
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const site = `http://rebound.example:${new URL(broker.webServiceUrl).port}/`;
  // Any document of that origin stands for the page that the name's owner served before it changed the address.
  await page.goto(site);

  const refusal = { status: 403, text: expect.stringContaining('webServiceAllowedHosts') };
  expect(await page.evaluate(tryEveryDoor, TOPIC)).toEqual({
    socket: 'closed',
    peek: refusal,
    create: refusal,
    metrics: refusal,
    console: refusal,
  });
  expect((await admin.get(`${TOPIC}/subscriptions`)).body).toEqual([]);

  await admin.post('brokers/configuration/webServiceAllowedHosts/rebound.example');
  expect(await page.evaluate(tryEveryDoor, TOPIC)).toMatchObject({
    socket: 'secret',
    peek: { status: 200, text: 'secret' },
    create: { status: 204 },
    metrics: { status: 200 },
    console: { status: 200 },
  });
});
