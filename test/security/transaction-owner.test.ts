import { expect, test } from 'vitest';
import { scratchDirectory, testBroker } from '../support/test-broker.js';
import { begin, TRANSACTIONS_ON, transactionOn } from '../support/transactions.js';
import { doorsAs, securedSettings } from './secured-fixture.js';

const settings = { ...securedSettings, ...TRANSACTIONS_ON, authorizationEnabled: false };
const clientsOf = (broker, ...roles) => Promise.all(roles.map((role) => doorsAs(broker, role).wire()));

test('with authorization off, only the role that opened a transaction ends it or adds to it', async () => {
  const [alice, ...others] = await clientsOf(await testBroker({ settings }), 'alice', 'bob', 'root');
  const consumer = await alice.consumer('t');
  const transaction = await begin(alice);
  await transaction.send(await alice.producer('t'), 't', 'mine');
  for (const other of others) {
    const { commit, abort, send } = transactionOn(other, transaction.id);
    const producer = await other.producer('t');
    for (const attempt of [commit, abort, () => send(producer, 't', 'theirs')])
      await expect(attempt()).rejects.toThrow('not the owner');
  }
  await transaction.commit();
  expect(await consumer.receiveValues(1)).toEqual(['mine']);
});

test('over REST its owner or a named super user aborts it, with authorization off too', async () => {
  const broker = await testBroker({ settings });
  const [alice] = await clientsOf(broker, 'alice');
  const abortAs = async (role, { id }) =>
    (await doorsAs(broker, role).rest('POST', `/admin/v3/transactions/abortTransaction/0/${id.txnLeastBits}`))
      .status;
  const [first, second] = [await begin(alice), await begin(alice)];
  expect([await abortAs('bob', first), await abortAs('alice', first), await abortAs('root', second)]).toEqual(
    [403, 204, 204],
  );
});

test("no role sends or acknowledges in another's transaction, even after a restart", async () => {
  const options = { settings, dataDir: scratchDirectory() };
  const first = await testBroker(options);
  const [opener] = await clientsOf(first, 'alice');
  const producer = await opener.producer('t');
  await opener.consumer('t', { permits: 0 });
  const plain = await producer.send('plain');
  const { id, send } = await begin(opener);
  await send(producer, 't', 'mine');
  const expectRefusals = async (bob) => {
    await expect((await bob.producer('t')).send('theirs', id)).rejects.toThrow('is not open');
    const consumer = await bob.consumer('t', { subscription: 'spy', permits: 0 });
    await expect(consumer.ack(plain, id)).rejects.toThrow('is not open');
    await consumer.close();
  };
  await expectRefusals(...(await clientsOf(first, 'bob')));
  await first.close();

  const [alice, bob] = await clientsOf(await testBroker(options), 'alice', 'bob');
  await expectRefusals(bob);
  await (await alice.producer('t')).send('also mine', id);
  await transactionOn(alice, id).commit();
  expect(await (await alice.consumer('t')).receiveValues(3)).toEqual(['plain', 'mine', 'also mine']);
});

test("with authorization on, a super user may use another's transaction", async () => {
  const broker = await testBroker({
    settings: { ...settings, authorizationEnabled: true, superUserRoles: 'root,ops' },
  });
  const [root, ops] = await clientsOf(broker, 'root', 'ops');
  const consumer = await root.consumer('t');
  const own = await begin(root);
  await own.send(await root.producer('t'), 't', 'one');
  const borrowed = transactionOn(ops, own.id);
  await borrowed.send(await ops.producer('t'), 't', 'two');
  await borrowed.commit();
  expect(await consumer.receiveValues(2)).toEqual(['one', 'two']);
});
