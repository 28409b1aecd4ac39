/** Work that began under a policy may end after its change, and other brokers hear of that late. */
const GRACE_MS = { standalone: 1000, cluster: 5000 };
export const NAMESPACE = Symbol('namespace');

/**
 * What the operator has asked for, as far as the operator can know. A policy has several possible values while it
 * changes, or after a change that got no answer. A scope is `NAMESPACE` or the name of a topic.
 */
export class Requests {
  #terms = [];
  #isCluster;
  #now;
  #beforeLapse;

  /** `beforeLapse` is called while a term that is about to lapse still counts. */
  constructor(isCluster, now, beforeLapse) {
    this.#isCluster = isCluster;
    this.#now = now;
    this.#beforeLapse = beforeLapse;
  }

  get isEmpty() {
    return this.#terms.length === 0;
  }

  /** Returns the function to call with whether it succeeded. `isPrompt` says that no earlier work can outlast it. */
  change(scope, policy, value, isPrompt) {
    if (this.#termsOf(scope, policy).length === 0) this.#add(scope, policy, undefined).hasEnded = true;
    const earlier = this.#termsOf(scope, policy).filter(({ hasEnded }) => hasEnded);
    const term = this.#add(scope, policy, value);
    return (hasSucceeded) => {
      term.hasEnded = true;
      if (hasSucceeded) this.#lapse(earlier, isPrompt);
    };
  }

  /** A single command, such as a truncate. A part of it may still run after it has failed, or on another broker. */
  command(scope, name) {
    const term = this.#add(scope, name, true);
    return (hasSucceeded) => this.#lapse([term], hasSucceeded && !this.#isCluster);
  }

  /** A topic that is made again has no policies of its own. */
  topicDeleted(topic) {
    const policies = new Set(this.#terms.filter(({ scope }) => scope === topic).map(({ policy }) => policy));
    for (const policy of policies) this.#add(topic, policy, undefined).hasEnded = true;
  }

  /** Each value that may hold for the topic now, where undefined is the broker's default. A `part` is inherited by itself. */
  possible(topic, policy, part = undefined) {
    const valuesOf = (scope) => {
      const terms = this.#termsOf(scope, policy);
      return terms.length > 0 ? terms.map(({ value }) => (part ? value?.[part] : value)) : [undefined];
    };
    return valuesOf(topic).flatMap((value) => (value === undefined ? valuesOf(NAMESPACE) : [value]));
  }

  /** The policies that may be set, as pairs of a scope and a name. */
  inForce(names) {
    const set = this.#terms.filter(({ policy, value }) => names.includes(policy) && value !== undefined);
    return set
      .filter(
        (term) => term === set.find(({ scope, policy }) => scope === term.scope && policy === term.policy),
      )
      .map(({ scope, policy }) => [scope, policy]);
  }

  dropLapsed() {
    const now = this.#now();
    if (!this.#terms.some(({ lapsesAt }) => lapsesAt <= now)) return;
    this.#beforeLapse();
    this.#terms = this.#terms.filter(({ lapsesAt }) => lapsesAt > now);
  }

  #termsOf(scope, policy) {
    return this.#terms.filter((term) => term.scope === scope && term.policy === policy);
  }

  #add(scope, policy, value) {
    const term = { scope, policy, value, hasEnded: false, lapsesAt: Infinity };
    this.#terms.push(term);
    return term;
  }

  #lapse(terms, isPrompt) {
    const graceMs = isPrompt ? 0 : GRACE_MS[this.#isCluster ? 'cluster' : 'standalone'];
    for (const term of terms) term.lapsesAt = Math.min(term.lapsesAt, this.#now() + graceMs);
    this.dropLapsed();
  }
}
