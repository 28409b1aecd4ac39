import { expect, test, vi } from 'vitest';
import { Calls, History } from './history.js';

function begin(order = 'producer', options = {}) {
  const history = new History(options);
  const reader = history.subscription('s', order);
  const publish = (id, details) => {
    const payload = history.send('p', { size: 20, ...details });
    history.receipt(payload, id);
    return payload;
  };
  return { history, reader, publish };
}

test('a receipted message must be delivered, and again after a crash if it had no ack', () => {
  const { history, reader, publish } = begin();
  history.send('p');
  const payload = publish(0);
  expect(history.owed()).toBe(1);
  reader.deliver(0, payload);
  expect(history.check()).toEqual({ sent: 2, receipted: 1, delivered: 1, confirmed: 0 });
  history.disconnect();
  expect(() => history.check()).toThrow('lost: 1 deliveries never came: p#2 to s');
});

test('an id means one message, and a message one content', () => {
  const { history, reader, publish } = begin();
  const payload = publish(0);
  expect(() => publish(0)).toThrow('id reused');
  expect(() => reader.deliver(0, payload.subarray(0, 19))).toThrow('bytes changed');
  expect(() => reader.deliver(0, Buffer.from('other\n'))).toThrow('unknown message');
  expect(() => history.check()).toThrow('id reused');
});

test.each([
  ['producer', 'b', true],
  ['key', 'a', true],
  ['key', 'b', false],
  ['none', 'a', false],
])('in the order of %s, key %s overtaking key a is a violation: %s', (order, key, isViolation) => {
  const { reader, publish } = begin(order);
  const first = publish(0, { key: 'a' });
  reader.deliver(1, publish(1, { key }));
  if (isViolation) expect(() => reader.deliver(0, first)).toThrow('out of order');
  else expect(() => reader.deliver(0, first)).not.toThrow();
});

test('only a confirmed ack forbids redelivery', () => {
  const { reader, publish } = begin();
  const payload = publish(0);
  reader.deliver(0, payload);
  reader.ack(0);
  reader.deliver(0, payload);
  reader.confirm(0);
  expect(() => reader.deliver(0, payload)).toThrow('ack undone');
});

test('a second copy is allowed only without deduplication', () => {
  const [plain, strict] = [begin(), begin('producer', { deduplicated: true })];
  plain.reader.deliver(1, plain.publish(0));
  expect(() => strict.reader.deliver(1, strict.publish(0))).toThrow('duplicate');
});

test('a transaction is delivered whole, and only after its commit was asked for', () => {
  const { history, reader, publish } = begin('none');
  expect(() => reader.deliver(0, publish(0, { transaction: 1 }))).toThrow('is open');
  history.decide(1, 'aborted');
  expect(() => reader.deliver(1, publish(1, { transaction: 1 }))).toThrow('is aborted');
  const [payload] = [publish(2, { transaction: 2 }), publish(3, { transaction: 2 })];
  history.decide(2, 'committing');
  expect(history.owed()).toBe(0);
  reader.deliver(2, payload);
  expect(history.owed()).toBe(1);
  expect(() => history.decide(2, 'aborted')).toThrow('outcome changed');
});

test('healing must bring progress', () => {
  const { history, reader, publish } = begin();
  reader.deliver(0, publish(0));
  history.heal();
  expect(() => history.check()).toThrow('no progress');
});

test('settled history is forgotten, and still may not come back', () => {
  const { history, reader, publish } = begin('producer', { remember: 10 });
  const payloads = Array.from({ length: 1000 }, (_, id) => {
    const payload = publish(id, { transaction: id });
    history.decide(id, 'committed');
    reader.deliver(id, payload);
    reader.confirm(id);
    return payload;
  });
  expect(history.size).toBe(30);
  expect(() => reader.deliver(0, payloads[0])).toThrow('unknown message');
});

test('every call must end', () => {
  const calls = new Calls();
  const [endStats, endUnload] = [calls.begin('stats'), calls.begin('unload')];
  endStats();
  expect(() => calls.check()).toThrow('call never ended: unload');
  endUnload();
  expect(() => calls.check()).not.toThrow();
});

/** A log with one message of each of these keys, and neither a subscription nor a reader. */
function storedLog(keys = 'abc') {
  const history = new History();
  const payloads = Array.from(keys, (key) => history.send('p', { key }));
  for (const [offset, payload] of payloads.entries()) history.stored(payload, offset);
  const connectReader = (options) => {
    const reader = history.reader('r', options);
    reader.connected();
    return { ...reader, get: (offset) => reader.deliver(offset, payloads[offset]) };
  };
  return { history, log: history.log, connectReader };
}

test('a reader skips nothing but what the operator asked to remove', () => {
  const { log, connectReader } = storedLog();
  const reader = connectReader();
  reader.get(0);
  expect(reader.owed()).toBe(2);
  expect(() => reader.get(2)).toThrow('reader skipped: r got 2, but not p#2 at 1');
  log.release(({ offset }) => offset === 1);
  reader.get(2);
  expect(() => reader.get(0)).toThrow('out of order');
});

test('what nobody has read goes only on request', () => {
  expect(storedLog().log.removal(1)).toThrow(
    'removed without a policy: p#1 at 0 was removed, though nobody had read it',
  );
  expect(storedLog().log.removal(1, { unreadMayGo: true })).not.toThrow();
  const { log } = storedLog();
  log.release(({ offset }) => offset === 0);
  expect(log.removal(1)).not.toThrow();
  expect(log.removal(2)).toThrow('nobody had read it');
});

test('a subscription holds what it has not acknowledged, and a retention what it has', () => {
  const { history, log } = storedLog();
  const subscription = history.subscription('s');
  subscription.ack(0);
  subscription.ack(1);
  expect(log.removal(1)).not.toThrow();
  expect(log.removal(2, { isRetained: () => true })).toThrow('retention keeps it');
  expect(log.removal(3, { unreadMayGo: true })).toThrow('s had not passed it');
});

test('a reader holds its place for 5 minutes after a cut, and not after a close', () => {
  const { log, connectReader } = storedLog();
  const now = vi.spyOn(Date, 'now').mockReturnValue(0);
  const trimTo = (offset) => log.removal(offset, { unreadMayGo: true });
  connectReader().cutOff();
  now.mockReturnValue(290_000);
  expect(trimTo(1)).toThrow('r had not passed it');
  now.mockReturnValue(300_000);
  expect(trimTo(2)).not.toThrow();
  connectReader().close();
  expect(trimTo(3)).not.toThrow();
});

test('a policy for inactive topics overrules an absent reader, but not a connected one', () => {
  const { log, connectReader } = storedLog();
  const reader = connectReader();
  expect(log.removal(1, { isInactive: true })).toThrow('r had not passed it');
  reader.cutOff();
  expect(log.removal(3, { isInactive: true })).not.toThrow();
});

test('once compaction is asked for, a trim waits for it', () => {
  const { log } = storedLog();
  const policies = { unreadMayGo: true, isCompacted: true };
  log.compactedTo = 1;
  expect(log.removal(1, policies)).not.toThrow();
  expect(log.removal(2, policies)).toThrow('compaction lost a key: p#2 at 1');
});

test('a compacted view has the latest message of each key, and no other', () => {
  const { log } = storedLog('aba');
  expect(() => log.checkView([1, 2])).not.toThrow();
  expect(() => log.checkView([2])).toThrow('compaction lost a key');
  expect(() => log.checkView([0, 1, 2])).toThrow('compaction kept too much');
});
