import { GemingaError, hasCode } from '../../base/errors.js';
import {
  COORDINATOR_ID,
  type Coordinator,
  checkCoordinatorId,
  type Participant,
  transactionOf,
} from '../../broker/api/index.js';
import type { Int64 } from '../../protocol/codec.js';
import type { CommandHandlers, Connection } from './connection.js';

interface TransactionRequest {
  readonly requestId: Int64;
  readonly txnMostBits?: Int64;
  readonly txnLeastBits?: Int64;
}

type Response =
  `${'addPartitionToTxn' | 'addSubscriptionToTxn' | 'endTxn' | 'endTxnOnPartition' | 'endTxnOnSubscription'}Response`;

/**
 * In a cluster, a failed write or a move passes within seconds. Clients repeat a request only if told that the
 * coordinator is elsewhere, and a transaction that they give up holds back its topics until it times out.
 */
function repeatable({ broker }: Connection, work: () => Promise<void>): () => Promise<void> {
  return () =>
    work().catch((cause) => {
      if (broker.placement.isShared && (hasCode(cause, 'unavailable') || hasCode(cause, 'storage-failed')))
        throw new GemingaError('coordinator-not-found', cause.message, { cause });
      throw cause;
    });
}

/** Clients wait for an error inside the command's own response, and miss a plain error command. */
function serve(
  connection: Connection,
  response: Response,
  { requestId, txnMostBits = 0, txnLeastBits = 0 }: TransactionRequest,
  work: (coordinator: Coordinator, id: number) => Promise<void>,
): void {
  const { broker, caller, out } = connection;
  const answer = { requestId, txnMostBits, txnLeastBits };
  connection.serve(
    requestId,
    repeatable(connection, async () => {
      const coordinator = await broker.admitToCoordinator(caller);
      const id = transactionOf(txnMostBits, txnLeastBits);
      broker.checkOwner(caller, coordinator, id);
      await work(coordinator, id);
      out.write(response, answer);
    }),
    (error) => out.write(response, { ...answer, ...error }),
  );
}

/** Pulsar's brokers send these to each other. From a client, one would end a transaction on some topics alone. */
function refuseBrokerCommand(
  response: Response,
): (connection: Connection, command: { requestId: Int64 }) => void {
  return (connection, { requestId }) =>
    connection.serve(
      requestId,
      async () => {
        connection.broker.admission.access.requireSuperUser(connection.caller);
        throw new GemingaError(
          'not-supported',
          'Ending a transaction on one topic is not supported. End all of it',
        );
      },
      (error) => connection.out.write(response, { requestId, ...error }),
    );
}

export const transactionCommands = {
  coordinatorConnect(connection, { requestId, coordinatorId }) {
    connection.serve(
      requestId,
      async () => {
        await connection.broker.admitToCoordinator(connection.caller);
        checkCoordinatorId(coordinatorId);
        connection.out.write('coordinatorConnectResponse', { requestId });
      },
      (error) => connection.out.write('coordinatorConnectResponse', { requestId, ...error }),
    );
  },

  newTxn(connection, { requestId, coordinatorId, timeoutMs = 0 }) {
    const answer = { requestId, txnMostBits: COORDINATOR_ID };
    connection.serve(
      requestId,
      repeatable(connection, async () => {
        const coordinator = await connection.broker.admitToCoordinator(connection.caller);
        checkCoordinatorId(coordinatorId);
        const txnLeastBits = await coordinator.open(connection.caller.role, Number(timeoutMs));
        connection.out.write('newTxnResponse', { ...answer, txnLeastBits });
      }),
      (error) => connection.out.write('newTxnResponse', { ...answer, ...error }),
    );
  },

  addPartitionToTxn(connection, command) {
    const { broker, caller } = connection;
    serve(connection, 'addPartitionToTxnResponse', command, async (coordinator, id) => {
      const participants: Participant[] = [];
      for (const topic of command.partitions ?? [])
        participants.push(await broker.admitParticipant(caller, topic));
      await coordinator.add(id, participants);
    });
  },

  addSubscriptionToTxn(connection, command) {
    const { broker, caller } = connection;
    serve(connection, 'addSubscriptionToTxnResponse', command, async (coordinator, id) => {
      const participants: Participant[] = [];
      for (const { topic, subscription } of command.subscriptions ?? [])
        participants.push(await broker.admitParticipant(caller, topic, subscription));
      await coordinator.add(id, participants);
    });
  },

  endTxn(connection, command) {
    serve(connection, 'endTxnResponse', command, (coordinator, id) => coordinator.end(id, !command.abort));
  },

  endTxnOnPartition: refuseBrokerCommand('endTxnOnPartitionResponse'),
  endTxnOnSubscription: refuseBrokerCommand('endTxnOnSubscriptionResponse'),
} satisfies Partial<CommandHandlers>;
