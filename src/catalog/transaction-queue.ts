const MAX_GROUP_TRANSACTIONS = 64;
/** A body that has not called the store for this long is waiting for something else, which may be waiting for it. */
const PATIENCE_MS = 1000;

interface Transaction {
  readonly writtenKeys: Iterable<string>;
  readonly idleAfterCalls: number | undefined;
  dependsOn(keys: ReadonlySet<string>): boolean;
  commit(): Promise<string[] | undefined>;
}

interface Outcome<Result> {
  readonly result: Result;
  readonly changedKeys: string[] | undefined;
}

interface Waiting<Open> {
  readonly sharesSync: boolean;
  /** Runs the body, and returns what commits it and answers the caller. */
  prepare(transaction: Open): Promise<() => Promise<void>>;
  reject(error: unknown): void;
}

type Prepared = { readonly commit: () => Promise<void> } | { readonly error: unknown };

/** Undefined once the body has stopped using the store without ending. */
function unlessStalled(
  transaction: Transaction,
  preparing: Promise<Prepared>,
): Promise<Prepared | undefined> {
  return new Promise((resolve) => {
    let callsBefore: number | undefined;
    const end = (prepared?: Prepared): void => {
      clearTimeout(timer);
      resolve(prepared);
    };
    const look = (): void => {
      const calls = transaction.idleAfterCalls;
      if (calls !== undefined && calls === callsBefore) end();
      else timer = setTimeout(look, PATIENCE_MS);
      callsBefore = calls;
    };
    let timer = setTimeout(look, PATIENCE_MS);
    void preparing.then(end);
  });
}

/**
 * Runs transactions one after another. Neighbours that are independent may commit together, for one sync. The order
 * only spares them conflicts, since each commit is conditional, so the queue waits for nothing but the store.
 */
export class TransactionQueue<Open extends Transaction> {
  readonly #begin: () => Open;
  readonly #waiting: Waiting<Open>[] = [];
  #busySince: number | undefined;

  constructor(begin: () => Open) {
    this.#begin = begin;
  }

  get busySince(): number | undefined {
    return this.#busySince;
  }

  run<Result>(body: (transaction: Open) => Promise<Result>, sharesSync: boolean): Promise<Outcome<Result>> {
    return new Promise((resolve, reject) => {
      const prepare = async (transaction: Open): Promise<() => Promise<void>> => {
        const result = await body(transaction);
        return () => transaction.commit().then((changedKeys) => resolve({ result, changedKeys }), reject);
      };
      this.#waiting.push({ sharesSync, prepare, reject });
      if (this.#busySince === undefined) void this.#runWaiting();
    });
  }

  async #runWaiting(): Promise<void> {
    while (this.#waiting.length > 0)
      await Promise.all((await this.#prepareGroup()).map((commit) => commit()));
    this.#busySince = undefined;
  }

  async #prepareGroup(): Promise<(() => Promise<void>)[]> {
    const commits: (() => Promise<void>)[] = [];
    const written = new Set<string>();
    for (
      let next = this.#waiting[0];
      next && commits.length < MAX_GROUP_TRANSACTIONS;
      next = this.#waiting[0]
    ) {
      if (!next.sharesSync && commits.length > 0) break;
      this.#busySince = Date.now();
      const transaction = this.#begin();
      const preparing = next.prepare(transaction).then(
        (commit): Prepared => ({ commit }),
        (error: unknown): Prepared => ({ error }),
      );
      const prepared = await unlessStalled(transaction, preparing);
      if (!prepared) {
        const { reject } = next;
        this.#waiting.shift();
        void preparing.then((late) => ('error' in late ? reject(late.error) : late.commit()));
        break;
      }
      // It may have read what the group is about to change, so it runs again at the head of the next.
      if (transaction.dependsOn(written)) break;
      this.#waiting.shift();
      if ('error' in prepared) {
        next.reject(prepared.error);
        continue;
      }
      commits.push(prepared.commit);
      if (!next.sharesSync) break;
      for (const key of transaction.writtenKeys) written.add(key);
    }
    return commits;
  }
}
