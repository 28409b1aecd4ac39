import { GemingaError } from '../../base/errors.js';

export const MAX_INT32 = 2 ** 31 - 1;

export function invalidQuery(problem: string): GemingaError {
  return new GemingaError('invalid-value', `Invalid query params: ${problem}`);
}

/** The parameters of an upgrade request. Pulsar passes over unknown ones, so they are no reason to refuse. */
export class Query {
  readonly #parameters: URLSearchParams;
  readonly #used = new Set<string>();

  constructor(queryString: string) {
    this.#parameters = new URLSearchParams(queryString);
  }

  /** The names of those that nothing has asked for, or that were set aside. */
  get unused(): string[] {
    return [...new Set(this.#parameters.keys())].filter((name) => !this.#used.has(name));
  }

  /** For parameters that were checked, and that the others leave without effect. */
  setAside(...names: string[]): void {
    for (const name of names) this.#used.delete(name);
  }

  text(name: string): string | undefined {
    this.#used.add(name);
    return this.#parameters.get(name) ?? undefined;
  }

  /** A `+` that was left unescaped has become a space. */
  base64Text(name: string): string | undefined {
    return this.text(name)?.replaceAll(' ', '+');
  }

  integer(name: string, min = 0, max = MAX_INT32): number | undefined {
    const given = this.text(name);
    if (given === undefined) return undefined;
    const value = Number(given);
    if (/^-?\d+$/.test(given) && value >= min && value <= max) return value;
    throw invalidQuery(`Invalid ${name} ${given}. Expected a whole number from ${min} to ${max}`);
  }

  flag(name: string): boolean {
    const given = this.text(name)?.toLowerCase() ?? 'false';
    if (given === 'true' || given === 'false') return given === 'true';
    throw invalidQuery(`Invalid ${name} ${given}. Expected true or false`);
  }

  /** The first choice is the default. */
  choice<const Choice extends string>(name: string, choices: readonly [Choice, ...Choice[]]): Choice {
    const given = this.text(name) ?? choices[0];
    const choice = choices.find((each) => each === given);
    if (choice) return choice;
    throw invalidQuery(`Invalid ${name} ${given}. Expected one of ${choices.join(', ')}`);
  }
}
