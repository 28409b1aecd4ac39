import type { AdminClient, AdminRequest } from '../../client/admin-client.js';
import type { Format, Output } from './output.js';
import type { Param } from './params.js';

export type Params = Readonly<Record<string, Param<unknown>>>;

/** What a command is given: each parameter's parsed value, under its key. */
export type Input<Declared extends Params> = {
  readonly [Key in keyof Declared]: Declared[Key] extends Param<infer Value> ? Value : never;
};

export interface Context {
  readonly admin: AdminClient;
  readonly out: Output;
}

interface Description<Declared extends Params> {
  readonly name: string;
  readonly aliases?: readonly string[];
  /** One line, in lower case and with no full stop. */
  readonly summary: string;
  /** What follows the command's name. */
  readonly example: string;
  /** Flags, and arguments in their order. */
  readonly params: Declared;
}

interface OneRequest<Declared extends Params> {
  request(input: Input<Declared>): AdminRequest;
  /** How to print the answer. Without it, nothing is printed. */
  readonly print?: Format;
}

interface OwnSteps<Declared extends Params> {
  run(input: Input<Declared>, context: Context): Promise<void>;
}

export type AdminCommand<Declared extends Params = Params> = Description<Declared> &
  (OneRequest<Declared> | OwnSteps<Declared>);

/** Types the input of `request` or `run` from `params`. */
export function command<Declared extends Params>(definition: AdminCommand<Declared>): AdminCommand {
  return definition as AdminCommand;
}

type Options = Pick<AdminRequest, 'query' | 'body' | 'text' | 'contentType'>;

export const get = (path: string, options?: Options): AdminRequest => ({ method: 'GET', path, ...options });
export const put = (path: string, options?: Options): AdminRequest => ({ method: 'PUT', path, ...options });
export const post = (path: string, options?: Options): AdminRequest => ({ method: 'POST', path, ...options });
export const del = (path: string, options?: Options): AdminRequest => ({
  method: 'DELETE',
  path,
  ...options,
});

/** The groups in which policy-commands.ts has commands. */
export type PolicyGroup = 'namespaces' | 'topics' | 'topicPolicies';
