import { isNamedSuperUser } from '../../admission/access-control.js';
import type { StateWrite } from '../../engine/state-write.js';
import type { Settings } from '../../settings/definitions.js';

const OWNER_PREFIX = 'transaction/owner/';

/** A transaction belongs to the role that opened it. Only authorization makes a super user, who may use any. */
export function mayUseTransaction(
  settings: Settings,
  owner: string | undefined,
  role: string | undefined,
): boolean {
  if (!settings.authenticationEnabled || owner === role) return true;
  return settings.authorizationEnabled && isNamedSuperUser(settings, role);
}

/** The owners of the transactions that are open on one topic. Sends and acknowledgements pass no coordinator. */
export class TransactionOwners {
  readonly #owners = new Map<number, string>();

  constructor(state: ReadonlyMap<string, Buffer>) {
    for (const [key, value] of state)
      if (key.startsWith(OWNER_PREFIX))
        this.#owners.set(Number(key.slice(OWNER_PREFIX.length)), String(value));
  }

  allows(settings: Settings, transaction: number, role: string | undefined): boolean {
    const owner = this.#owners.get(transaction);
    return owner === undefined || mayUseTransaction(settings, owner, role);
  }

  add(transaction: number, owner: string, write: StateWrite): void {
    if (this.#owners.has(transaction)) return;
    this.#owners.set(transaction, owner);
    write(OWNER_PREFIX + transaction, Buffer.from(owner));
  }

  remove(transaction: number, write: StateWrite): void {
    if (this.#owners.delete(transaction)) write(OWNER_PREFIX + transaction, undefined);
  }
}
