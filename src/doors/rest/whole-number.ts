import { GemingaError } from '../../base/errors.js';

export interface Bounds {
  readonly min?: number;
  readonly max?: number;
}

/** Reads a path segment or query parameter. Like a long in a body, it is rounded above 2^53. */
export function parseWholeNumber(given: string, what: string, { min, max }: Bounds): number {
  const value = Number(given);
  if (/^[+-]?\d{1,19}$/.test(given) && value >= (min ?? value) && value <= (max ?? value)) return value;
  const range = `${min === undefined ? '' : ` from ${min}`}${max === undefined ? '' : ` up to ${max}`}`;
  throw new GemingaError(
    'bad-request',
    `Invalid value '${given}' for ${what}: expected a whole number${range}`,
  );
}
