import type { ClientCommand, ClientCommands } from '../../protocol/command-table.js';
import type { CommandHandler, CommandHandlers } from './connection.js';

const MAX_LOGGED_NAME_LENGTH = 1024;

/** Warns once for each connection, since a client may set the field in every command. */
function warning<Name extends keyof ClientCommands>(
  handle: CommandHandler<Name>,
  isAsked: (command: ClientCommand<Name>) => unknown,
  event: string,
): CommandHandler<Name> {
  const warned = new WeakSet<object>();
  return (connection, command, payload) => {
    if (isAsked(command) && !warned.has(connection)) {
      warned.add(connection);
      const { topic, subscription } = command as { topic?: string; subscription?: string };
      const names = {
        topic: topic?.slice(0, MAX_LOGGED_NAME_LENGTH),
        subscription: subscription?.slice(0, MAX_LOGGED_NAME_LENGTH),
      };
      connection.broker.logger.warn({ ...connection.caller, ...names }, event);
    }
    handle(connection, command, payload);
  };
}

const hasProperties = ({ properties }: { properties?: readonly unknown[] }): unknown => properties?.length;

/** These commands do all else that they ask, and a lone Pulsar cluster takes them too, so they are not refused. */
export function warningOfUnbuiltFields(handlers: CommandHandlers): CommandHandlers {
  return {
    ...handlers,
    subscribe: warning<'subscribe'>(
      handlers.subscribe,
      (command) => command.replicateSubscriptionState,
      'replicateSubscriptionState is not supported: the subscription is kept on this cluster only',
    ),
    ack: warning<'ack'>(
      handlers.ack,
      hasProperties,
      "An acknowledgement's properties are not supported: it counts, and they are not stored",
    ),
    lookup: warning<'lookup'>(
      handlers.lookup,
      hasProperties,
      "A lookup's properties are not supported: they do not affect which broker serves the topic",
    ),
    getTopicsOfNamespace: warning<'getTopicsOfNamespace'>(
      handlers.getTopicsOfNamespace,
      hasProperties,
      "A topic listing's properties are not supported: they do not affect the list",
    ),
  };
}
