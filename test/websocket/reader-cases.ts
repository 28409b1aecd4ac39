import { expect, test } from 'vitest';
import { topicPath, valuesOf } from '../support/connected.js';
import { numbered } from '../support/wire-client.js';

/** `open` takes settings, and gives a door, the name of a topic, and a way to call the REST API. */
export function testReaders(open) {
  /** A subscription has acknowledged all six messages, and a reader has been sent them and has answered two. */
  async function readerBehind() {
    const { producer, consumer, reader, stats, name, rest } = await open({
      managedLedgerMaxEntriesPerLedger: 0,
    });
    const call = (method, action) => rest(method, `${topicPath(name)}/${action}`);
    const [sender, receiver, follower] = [await producer(name), await consumer(name), await reader(name)];
    await sender.publish(numbered(6));
    receiver.ack(await receiver.receive(6));
    const messages = await follower.receive(6);
    follower.ack(messages.slice(0, 2));
    const subscriptions = async () => (await stats(name)).subscriptions;
    const backlogs = async () => Object.values(await subscriptions()).map(({ msgBacklog }) => msgBacklog);
    await expect.poll(async () => (await backlogs()).sort()).toEqual([0, 4]);
    const entriesKept = async () => {
      expect((await call('POST', 'trim')).status).toBeLessThan(300);
      return (await call('GET', 'internalStats')).body.numberOfEntries;
    };
    const names = async () => Object.keys(await subscriptions()).sort();
    const left = () => expect.poll(names).toEqual(['s']);
    return {
      sender,
      follower,
      messages,
      call,
      entriesKept,
      names,
      left,
      resume: (query) => reader(name, query),
    };
  }

  test.each([
    ['is cut off', (socket) => socket.terminate()],
    ['is closed by a proxy that restarts', (socket) => socket.close(1012)],
  ])('a reader that %s finds what it had not answered', async (_, end) => {
    const { follower, messages, entriesKept, left, resume } = await readerBehind();
    end(follower.socket);
    await left();
    expect(await entriesKept()).toBe(4);
    const successor = await resume({ messageId: messages[1].messageId });
    expect(valuesOf(await successor.receive(4))).toEqual(numbered(4, 2));
  });

  test('a reader that closes holds nothing back', async () => {
    const { follower, entriesKept, left } = await readerBehind();
    expect(await entriesKept()).toBe(4);
    await follower.close();
    await left();
    expect(await entriesKept()).toBe(0);
  });

  test('a reader keeps its name and place through unloads, and gets nothing twice', async () => {
    const { sender, follower, messages, call, entriesKept, names } = await readerBehind();
    const before = await names();
    for (const value of ['6', '7']) {
      await call('PUT', 'unload');
      await sender.publish([value]);
      expect(valuesOf(await follower.receive())).toEqual([value]);
      await expect.poll(names).toEqual(before);
    }
    expect(await entriesKept()).toBeGreaterThanOrEqual(6);
    follower.ack(messages.slice(2));
    await expect.poll(entriesKept).toBe(2);
  });

  test('a reader is at the end of a terminated topic once it is sent all, answered or not', async () => {
    const { follower, call, entriesKept } = await readerBehind();
    expect(await follower.ask({ type: 'isEndOfTopic' })).toEqual({ endOfTopic: false });
    await call('POST', 'terminate');
    expect(await follower.ask({ type: 'isEndOfTopic' })).toEqual({ endOfTopic: true });
    expect(await entriesKept()).toBe(4);
  });

  test('a reader that has answered nothing yet holds back all that it was sent', async () => {
    const { producer, consumer, reader, stats, name, rest } = await open({
      managedLedgerMaxEntriesPerLedger: 0,
    });
    const follower = await reader(name, { receiverQueueSize: 150 });
    const receiver = await consumer(name);
    await (await producer(name)).publish(numbered(400));
    receiver.ack(await receiver.receive(400));
    await expect.poll(async () => (await stats(name)).subscriptions.s.msgBacklog).toBe(0);
    await follower.receive(150);
    await follower.drain();
    await rest('POST', `${topicPath(name)}/trim`);
    expect((await rest('GET', `${topicPath(name)}/internalStats`)).body.numberOfEntries).toBe(400);
  });
}
