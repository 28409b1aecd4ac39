import { describe, expect, test, vi } from 'vitest';
import { readAll, topicPath } from '../support/connected.js';
import { scratchDirectory } from '../support/test-broker.js';
import { LATEST, numbered, wireClient } from '../support/wire-client.js';
import { MINUTE, NAMESPACE, refusal, TOPIC, withStoppedClock } from './fixture.js';

const HOUR = 60 * MINUTE;
const NO_TAIL = { managedLedgerMaxEntriesPerLedger: 0, managedLedgerMinLedgerRolloverTimeMinutes: 0 };
const NEVER_DELETED = { ...NO_TAIL, brokerDeleteInactiveTopicsEnabled: false };
const MEGABYTE = Buffer.alloc(1_000_000);

async function sendAndLeave(client, values, topic = 'x') {
  const producer = await client.producer(topic);
  const ids = await producer.sendAll(values);
  await producer.close();
  return ids;
}

/** How many entries the topic holds, or 'deleted'. Unlike a reader, this holds none back. */
async function held(admin) {
  const { status, body } = await admin.get(`${TOPIC}/internalStats`);
  return status === 404 ? 'deleted' : body.numberOfEntries;
}

describe('what nobody has read', () => {
  const STOCK = {
    brokerDeleteInactiveTopicsEnabled: true,
    brokerDeleteInactiveTopicsFrequencySeconds: 60,
    brokerDeleteInactiveTopicsMode: 'delete_when_no_subscriptions',
    defaultRetentionTimeInMinutes: 0,
    defaultRetentionSizeInMB: 0,
  };

  test.each([
    ['by default', {}],
    ["under Pulsar's stock values", STOCK],
  ])('stays %s, and the topic goes once it has been read', async (_, settings) => {
    const { client, admin, passTime } = await withStoppedClock(settings);
    await sendAndLeave(client, ['only']);
    await passTime(5 * HOUR);
    const reader = await client.reader('x');
    const [message] = await reader.drain();
    expect(message?.value).toBe('only');
    await reader.ackCumulative(message);
    await reader.close();
    await passTime(2 * MINUTE);
    expect(await held(admin)).toBe('deleted');
  });

  test.each([
    [{ keepMessagesWithoutSubscription: false }, 'deleted'],
    [{ brokerDeleteInactiveTopicsMaxInactiveDurationSeconds: 300 }, 'deleted'],
    [{ defaultRetentionTimeInMinutes: 10, defaultRetentionSizeInMB: -1, ...NEVER_DELETED }, 0],
    [{ ttlDurationDefaultInSeconds: 60, ...NEVER_DELETED }, 0],
  ])('goes under the settings %j', async (settings, left) => {
    const { client, admin, passTime } = await withStoppedClock(settings);
    await sendAndLeave(client, ['only']);
    await passTime(HOUR);
    expect(await held(admin)).toBe(left);
  });

  test.each([
    ['retention', { retentionTimeInMinutes: 0, retentionSizeInMB: 0 }, 0],
    ['messageTTL', 60, 0],
    ['backlogQuota?backlogQuotaType=message_age', { limitTime: 60, policy: 'consumer_backlog_eviction' }, 0],
    [
      'inactiveTopicPolicies',
      {
        inactiveTopicDeleteMode: 'delete_when_no_subscriptions',
        maxInactiveDurationSeconds: 60,
        deleteWhileInactive: true,
      },
      'deleted',
    ],
  ])('goes under the policy %s', async (path, body, left) => {
    const { client, admin, set, passTime } = await withStoppedClock(NEVER_DELETED);
    await sendAndLeave(client, ['only']);
    await passTime(HOUR);
    expect(await held(admin)).toBe(1);
    await set(`${NAMESPACE}/${path}`, body);
    await passTime(HOUR);
    expect(await held(admin)).toBe(left);
  });

  test('stays when a reader has only read what came after it', async () => {
    const { client, passTime } = await withStoppedClock(NO_TAIL);
    await sendAndLeave(client, ['early']);
    const reader = await client.reader('x', LATEST);
    await reader.ackCumulative(await sendAndLeave(client, ['late']));
    await reader.close();
    await passTime(HOUR);
    expect(await readAll(client)).toEqual(['early', 'late']);
  });

  test('stays when a reader has only read a range of its keys', async () => {
    const { client, passTime } = await withStoppedClock(NO_TAIL);
    const producer = await client.producer('x');
    const ids = await producer.sendAll(numbered(20), (partitionKey) => ({ partitionKey }));
    const keyShared = { sticky: true, hashRanges: [{ start: 0, end: 20_000 }] };
    const reader = await client.reader('x', undefined, { keyShared });
    expect((await reader.drain()).length).toBeLessThan(20);
    await reader.ackCumulative(ids[19]);
    await reader.close();
    await passTime(HOUR);
    expect(await readAll(client)).toEqual(numbered(20));
  });

  test('stays when only a compaction has read it', async () => {
    const { client, admin, passTime } = await withStoppedClock(NO_TAIL);
    await sendAndLeave(client, ['keyless']);
    await admin.put(`${TOPIC}/compaction`);
    await expect.poll(async () => (await admin.get(`${TOPIC}/compaction`)).body.status).toBe('SUCCESS');
    await passTime(HOUR);
    expect(await readAll(client)).toEqual(['keyless']);
  });

  test('stays when its only subscription is deleted, unlike what that had acknowledged', async () => {
    const { client, admin, passTime } = await withStoppedClock(NO_TAIL);
    const consumer = await client.consumer('x');
    const ids = await sendAndLeave(client, numbered(5));
    await consumer.ackCumulative(ids[2]);
    await consumer.close();
    await admin.delete(`${TOPIC}/subscription/sub`);
    await passTime(HOUR);
    expect(await readAll(client)).toEqual(['3', '4']);
  });
});

describe('a reader', () => {
  /** A subscription has acknowledged ten messages, of which a reader on a connection of its own has read three. */
  async function withSlowReader(options = {}) {
    const context = await withStoppedClock(NO_TAIL, options);
    const connection = await wireClient(context.broker);
    const reader = await connection.reader('x', undefined, { permits: 0, subscription: 'reader' });
    const consumer = await context.client.consumer('x', { permits: 0 });
    const ids = await sendAndLeave(context.client, numbered(10));
    await consumer.ackCumulative(ids[9]);
    reader.flow(3);
    await reader.ackCumulative((await reader.receive(3)).at(-1));
    return { ...context, connection, reader, ids };
  }

  test('that waits through 130 MB gets it all, though a subscription keeps up', async () => {
    const { client } = await withStoppedClock();
    const reader = await client.reader('x', undefined, { permits: 0 });
    const consumer = await client.consumer('x', { permits: 0 });
    const producer = await client.producer('x');
    for (let step = 0; step < 14; step++)
      await consumer.ackCumulative((await producer.sendAll(Array(10).fill(MEGABYTE))).at(-1));
    reader.flow(1);
    expect((await reader.receive())[0].id.entryId).toBe(0);
  });

  test('holds back what it has not read, until it closes', async () => {
    const { admin, reader, passTime } = await withSlowReader();
    await passTime(HOUR);
    expect(await held(admin)).toBe(7);
    await reader.close();
    await passTime(MINUTE);
    expect(await held(admin)).toBe(0);
  });

  test.each([
    ['a lost connection', ({ connection }) => connection.socket.destroy()],
    ['an unload', ({ admin }) => admin.put(`${TOPIC}/unload`)],
  ])('keeps its place through %s, for five minutes', async (_, cutOff) => {
    const context = await withSlowReader();
    const { admin, passTime } = context;
    await cutOff(context);
    await passTime(0);
    await passTime(4 * MINUTE);
    expect(await held(admin)).toBe(7);
    await passTime(2 * MINUTE);
    expect(await held(admin)).toBe(0);
  });

  test('keeps its place through a restart, however long the broker is down', async () => {
    const dataDir = scratchDirectory();
    const first = await withSlowReader({ dataDir });
    await first.broker.close();
    vi.advanceTimersByTime(HOUR);
    const { client, admin, passTime } = await withStoppedClock(NO_TAIL, { dataDir });
    await passTime(MINUTE);
    await expect.poll(() => held(admin)).toBe(7);
    const reader = await client.reader('x', first.ids[3], { subscription: 'reader' });
    expect(await reader.receiveValues(7)).toEqual(numbered(7, 3));
  });

  test('that began at the latest, and is cut off before its first message, misses none', async () => {
    const { client, admin } = await withStoppedClock();
    await sendAndLeave(client, ['before']);
    await client.reader('x', LATEST, { subscription: 'reader' });
    await admin.put(`${TOPIC}/unload`);
    await sendAndLeave(client, ['meanwhile']);
    const reader = await client.reader('x', LATEST, { subscription: 'reader' });
    expect(await reader.drainValues()).toEqual(['meanwhile']);
  });

  test('does not hold back a truncation', async () => {
    const { admin } = await withSlowReader();
    await admin.delete(`${TOPIC}/truncate`);
    expect(await held(admin)).toBe(0);
  });
});

describe('the budget for unread messages', () => {
  const BUDGET = { ...NO_TAIL, maxUnreadMessagesSizeInMB: 2 };
  const REFUSED = 'ProducerBlockedQuotaExceededException';

  /** Resolves to how many sends had a receipt before the producer was dropped. */
  async function sendUntilDropped(client, afterEach = async (_id) => {}) {
    const producer = await client.producer('x');
    for (let sent = 0; sent < 20; sent++) {
      const id = await producer.send(MEGABYTE).catch(() => undefined);
      if (!id) return sent;
      await afterEach(id);
    }
    return Infinity;
  }

  test('refuses only the producers of the topic that used it up, and the log names the holders', async () => {
    const { broker, client, passTime } = await withStoppedClock(BUDGET);
    await sendAndLeave(client, ['a little'], 'small');
    await passTime(MINUTE);
    const sent = await sendUntilDropped(client);
    expect(sent).toBe(3);
    const error = await client.producer('x').catch((refused) => refused);
    expect(error).toMatchObject(refusal(REFUSED, 'raise maxUnreadMessagesSizeInMB'));
    expect(error.message).not.toContain('small');
    await sendAndLeave(client, ['a little more'], 'small');
    expect(broker.logs.find(({ largest }) => largest).largest).toMatchObject([
      { topic: 'persistent://public/default/x', heldMiB: 3 },
      { topic: 'persistent://public/default/small' },
    ]);

    const consumer = await client.consumer('x');
    expect(await consumer.receive(sent)).toHaveLength(sent);
    await sendAndLeave(client, ['welcome again']);
  });

  test('counts what a stalled reader holds, but no backlog of a subscription', async () => {
    const { client } = await withStoppedClock(BUDGET);
    const consumer = await client.consumer('x', { permits: 0 });
    const reader = await client.reader('x', undefined, { permits: 0 });
    await client.consumer('backlog', { permits: 0 });
    await sendAndLeave(client, Array(5).fill(MEGABYTE), 'backlog');
    expect(await sendUntilDropped(client, (id) => consumer.ackCumulative(id))).toBeLessThan(6);
    await expect(client.producer('x')).rejects.toMatchObject(refusal(REFUSED, 'Let the reader catch up'));
    await sendAndLeave(client, ['still welcome'], 'backlog');
    await reader.close();
    await sendAndLeave(client, ['welcome again']);
  });

  test('holds from the first producer after a restart', async () => {
    const dataDir = scratchDirectory();
    const first = await withStoppedClock(BUDGET, { dataDir });
    await sendUntilDropped(first.client);
    await first.broker.close();
    const { client } = await withStoppedClock(BUDGET, { dataDir });
    await expect(client.producer('x')).rejects.toMatchObject({ code: REFUSED });
  });

  test('is lifted at once by a larger setting', async () => {
    const { client, set } = await withStoppedClock(BUDGET);
    expect(await sendUntilDropped(client)).toBe(3);
    await set('brokers/configuration/maxUnreadMessagesSizeInMB/-1');
    expect(await sendUntilDropped(client)).toBe(Infinity);
  });
});

test.each([
  ['before the topic is made', 'new'],
  ['while the topic is loaded', 'x'],
])('a compaction threshold that is set %s saves a rare key from trimming', async (_, topic) => {
  const { client, admin } = await withStoppedClock({ managedLedgerMaxEntriesPerLedger: 0 });
  await client.producer('x');
  await admin.put(`${NAMESPACE}/compactionThreshold`, 1 << 30);
  const consumer = await client.consumer(topic, { permits: 0 });
  const producer = await client.producer(topic);
  await consumer.ack(await producer.send('rare', { partitionKey: 'rare' }));
  await producer.sendAll(Array(36).fill(MEGABYTE), () => ({ partitionKey: 'hot' }));
  await producer.send('hot', { partitionKey: 'hot' });
  await admin.put(`${topicPath(topic)}/compaction`);
  await expect
    .poll(async () => (await admin.get(`${topicPath(topic)}/compaction`)).body.status)
    .toBe('SUCCESS');
  expect(await readAll(client, topic, { readCompacted: true })).toEqual(['rare', 'hot']);
});

describe('expiry', () => {
  async function backlogsAfterAnHour(settings) {
    const { client, admin, set, passTime } = await withStoppedClock(settings);
    for (const subscription of ['audit', 'plain'])
      await (await client.consumer('x', { subscription })).close();
    await client.consumer('x', { subscription: 'connected', permits: 0 });
    await sendAndLeave(client, ['a']);
    await set(`${NAMESPACE}/messageTTL`, 60);
    await set(`${NAMESPACE}/subscriptionExpirationTime`, 10);
    await passTime(HOUR);
    const { subscriptions } = (await admin.get(`${TOPIC}/stats`)).body;
    return Object.fromEntries(Object.entries(subscriptions).map(([name, stats]) => [name, stats.msgBacklog]));
  }

  test.each([
    [{ additionalSystemCursorNames: 'other, audit' }, { audit: 1, connected: 0 }],
    [{ subscriptionExpiryCheckIntervalInMinutes: 0 }, { audit: 0, plain: 0, connected: 0 }],
    [{ messageExpiryCheckIntervalInMinutes: 0 }, { connected: 1 }],
  ])('under %j leaves the backlogs %j', async (settings, backlogs) => {
    expect(await backlogsAfterAnHour(settings)).toEqual(backlogs);
  });
});
