import { expect, test } from 'vitest';
import { Consumer } from '../../src/engine/consumer.js';
import { Cursor } from '../../src/engine/cursor.js';
import { Subscription } from '../../src/engine/subscription.js';

test('parked entries follow their slots without being read again', () => {
  const rules = { maxUnackedPerConsumer: 0, maxUnackedPerSubscription: 0, delayedDelivery: {} };
  const host = { rules, unackedShare: Infinity, throttledMs: () => 0, countDelivery() {}, countUnacked() {} };
  const subscription = new Subscription(new Cursor(0), host);
  const join = (permits) => {
    const link = { writable: true, offsets: [], deliver: ({ offset }) => link.offsets.push(offset) };
    const consumer = Object.assign(new Consumer({ type: 'Key_Shared', priority: 0 }, link), { permits });
    subscription.add(consumer);
    subscription.dispatcher.wake(consumer);
    return consumer;
  };
  const idle = join(100);
  const full = join(0);
  const { dispatcher } = subscription;
  const keySlot = dispatcher.rangesOf(full)[0].start;
  const log = [0, 1, 2].map((offset) => ({ offset, keySlot, messageCount: 1, payload: Buffer.alloc(1) }));
  dispatcher.offer(log, 1);

  const passing = join(0);
  expect(dispatcher.wanted(log.length, 1)).toBeUndefined();
  subscription.remove(passing);
  expect(dispatcher.replayEntries).toBe(0);
  subscription.remove(full);
  expect(dispatcher.wanted(log.length, 1).from).toBe(0);
  dispatcher.offer(log, 1);
  expect(idle.link.offsets).toEqual([0, 1, 2]);
});
