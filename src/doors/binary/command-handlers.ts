import type { CommandHandlers } from './connection.js';
import { consumerCommands } from './consumer-commands.js';
import { handshakeCommands } from './handshake-commands.js';
import { lookupCommands } from './lookup-commands.js';
import { producerCommands } from './producer-commands.js';
import { schemaCommands } from './schema-commands.js';
import { subscribe } from './subscribe.js';
import { transactionCommands } from './transaction-commands.js';
import { warningOfUnbuiltFields } from './unbuilt-fields.js';
import { watcherCommands } from './watcher-commands.js';

export const commandHandlers: CommandHandlers = warningOfUnbuiltFields({
  ...handshakeCommands,
  ...lookupCommands,
  ...producerCommands,
  subscribe,
  ...consumerCommands,
  ...schemaCommands,
  ...transactionCommands,
  ...watcherCommands,
});
