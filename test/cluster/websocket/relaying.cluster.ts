import { expect, test } from 'vitest';
import { formatMessageId, parseMessageId } from '../../../src/doors/websocket/message-id.js';
import { topicPath, valuesOf } from '../../support/connected.js';
import { LATEST, numbered, wireClient } from '../../support/wire-client.js';
import { batchOf } from '../../websocket/door.js';
import { cluster, nameAt } from '../brokers.js';
import { doorOf, farTopic, refusalOf, SHARED } from './door.js';

test('partitions on three brokers keep the order of a key, and a pattern finds a topic made elsewhere', async () => {
  const { brokers } = await cluster(3);
  const [first, second, third] = brokers.map((broker) => doorOf(broker));
  await brokers[0].relayed('PUT', `${topicPath('orders')}/partitions`, 3);
  const pattern = await second.multiConsumer({ topicsPattern: 'persistent://public/default/orders.*' });
  const sender = await first.producer('orders', { batchingEnabled: true, compressionType: 'LZ4' });
  const sent = numbered(90).map((value) => ({ value, key: `k${value % 3}` }));
  expect(await sender.publish(sent)).toMatchObject(sent.map(() => ({ result: 'ok' })));
  const byKey = (messages) => messages.toSorted((a, b) => a.key.localeCompare(b.key));
  const received = await pattern.receive(90);
  expect(byKey(received)).toMatchObject(byKey(sent));
  expect(new Set(received.map(({ messageId }) => parseMessageId(messageId).partition)).size).toBe(3);
  expect(byKey(await (await third.reader('orders')).receive(90))).toMatchObject(byKey(sent));

  await (await third.producer(await nameAt(brokers, brokers[0], 'orders-'))).publish(['late']);
  expect(valuesOf(await pattern.receive())).toEqual(['late']);
});

test('a replay repeats what is unacknowledged once, and the end comes with the last acknowledgement', async () => {
  const { producer, consumer, asked, far } = await farTopic();
  await (await producer(far)).publish(numbered(8));
  await asked.relayed('POST', `${topicPath(far)}/terminate`);
  const receiver = await consumer(far, { receiverQueueSize: 4, negativeAckRedeliveryDelay: 0 });
  let window = await receiver.receive(4);
  // Permits that leaked with each replay would run out.
  for (let replays = 0; replays < 5; replays++) {
    receiver.nack(window[0]);
    window = await receiver.receive(4);
    // The next message may take the free place before the replay begins.
    if (window[0].value === '4') window = [...window.slice(1), ...(await receiver.receive())];
    expect(valuesOf(window)).toEqual(numbered(4));
  }
  receiver.ack(window[3], 'cumulativeAcknowledge');
  const rest = await receiver.receive(4);
  expect(valuesOf(rest)).toEqual(numbered(4, 4));
  expect(await receiver.ask({ type: 'isEndOfTopic' })).toEqual({ endOfTopic: false });
  receiver.ack(rest);
  expect(await receiver.ask({ type: 'isEndOfTopic' })).toEqual({ endOfTopic: true });
});

test('redeliveries are counted, up to a dead letter on another broker', async () => {
  const { producer, consumer, reader, stats, brokers, owner, far } = await farTopic();
  const deadLetterTopic = await nameAt(brokers, owner, 'dead');
  const receiver = await consumer(far, { ...SHARED, maxRedeliverCount: 2, deadLetterTopic });
  await (await producer(far)).publish(['a']);
  for (const redeliveryCount of [0, 1, 2]) {
    const messages = await receiver.receive();
    expect(messages).toMatchObject([{ value: 'a', redeliveryCount }]);
    receiver.nack(messages);
  }
  expect(valuesOf(await (await reader(deadLetterTopic)).receive())).toEqual(['a']);
  await expect.poll(async () => (await stats(far)).subscriptions.s.msgBacklog).toBe(0);
});

test('a standby takes over from a Failover consumer, and unsubscribing needs the last one', async () => {
  const { producer, consumer, stats, owner, far } = await farTopic();
  const active = await doorOf(owner).consumer(far, { subscriptionType: 'Failover' });
  const standby = await consumer(far, { subscriptionType: 'Failover', priorityLevel: 1 });
  await (await producer(far)).publish(['a', 'b']);
  active.ack((await active.receive(2))[0]);
  expect((await standby.ask({ type: 'unsubscribe' })).errorMsg).toMatch('has other consumers');
  await active.close();
  expect(valuesOf(await standby.receive())).toEqual(['b']);
  standby.send({ type: 'unsubscribe' });
  await expect.poll(async () => (await stats(far)).subscriptions).toEqual({});
});

test('either broker gives the same refusals and errors, and takes ids that it did not deliver', async () => {
  const { asked, owner, far, stats } = await farTopic();
  await owner.admin.post('namespaces/public/default/maxSubscriptionsPerTopic', 1);
  const { ledgerId, entryId } = await (await (await wireClient(owner)).producer(far)).send(
    batchOf(numbered(3)),
    {
      batchSize: 3,
    },
  );
  const idAt = (fields) => formatMessageId({ ledgerId, entryId, ...fields });
  const holder = await doorOf(asked).consumer(far, { ...SHARED, pullMode: true });
  await doorOf(asked).producer(far, { producerName: 'p' });

  const answersOf = async ({ producer, consumer, reader }) => {
    const receiver = await consumer(far, { ...SHARED, pullMode: true });
    return [
      await refusalOf(producer(far, { producerName: 'p' })),
      await refusalOf(consumer(far)),
      await refusalOf(consumer(far, { ...SHARED, subscriptionMode: 'NonDurable' })),
      await refusalOf(reader(far, { messageId: formatMessageId(LATEST) })),
      await receiver.ask({ messageId: idAt({ entryId: 7 }) }),
      await receiver.ask({ messageId: idAt({ batchIndex: 3 }) }),
      await receiver.ask({ type: 'cumulativeAcknowledge', messageId: idAt({}) }),
    ];
  };
  const relayed = await answersOf(doorOf(asked));
  expect(relayed).toEqual(await answersOf(doorOf(owner)));
  expect(relayed.map(({ status, result }) => status ?? result)).toEqual([
    409,
    409,
    405,
    412,
    'error:7',
    'error:7',
    'error:8',
  ]);

  holder.ack([{ messageId: idAt({ batchIndex: 0 }) }, { messageId: idAt({ batchIndex: 2, batchSize: 3 }) }]);
  await holder.drain();
  expect((await stats(far)).subscriptions.s.msgBacklog).toBe(1);
  holder.ack({ messageId: idAt({ batchIndex: 1 }) });
  await expect.poll(async () => (await stats(far)).subscriptions.s.msgBacklog).toBe(0);
});

test("batches fit the topic's size limit, and what a client sends before it leaves is stored", async () => {
  const { producer, reader, asked, far } = await farTopic();
  await asked.relayed('PUT', topicPath(far));
  await asked.relayed('POST', `${topicPath(far)}/maxMessageSize`, 1000);
  const sender = await producer(far, { batchingEnabled: true, batchingMaxPublishDelay: 100 });
  const [refusal] = await sender.publish(['x'.repeat(2000)]);
  expect(refusal).toMatchObject({
    result: 'send-error:8',
    errorMsg: expect.stringMatching(/^Exceed maximum/),
  });
  for (const value of numbered(200)) sender.send({ payload: btoa(value) });
  await sender.close();
  expect(valuesOf(await (await reader(far)).receive(200))).toEqual(numbered(200));
});

test('a client that takes nothing leaves the backlog with the owner, and is still answered', async () => {
  const { consumer, stats, owner, far } = await farTopic();
  const count = 48;
  const sender = await (await wireClient(owner)).producer(far);
  const [{ ledgerId }] = await sender.sendAll(numbered(count).map((value) => value.padEnd(1024 * 1024)));
  const receiver = await consumer(far, { pullMode: true });
  const dispatched = async () => (await stats(far)).subscriptions.s.msgOutCounter;
  await expect.poll(dispatched).toBeGreaterThan(2);
  for (let trips = 0; trips < 20; trips++) {
    expect(await dispatched()).toBeLessThan(count);
    expect(await receiver.ask({ type: 'isEndOfTopic' })).toEqual({ endOfTopic: false });
  }
  // The owner's answer to this comes behind the messages.
  const beyond = formatMessageId({ ledgerId, entryId: count });
  expect(await receiver.ask({ messageId: beyond })).toMatchObject({
    errorMsg: expect.stringMatching(/has no message|Too many messages/),
  });
  receiver.send({ type: 'permit', permitMessages: count });
  expect(valuesOf(await receiver.receive(count)).map((value) => value.trim())).toEqual(numbered(count));
});
