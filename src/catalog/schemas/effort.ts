import { invalidSchema } from './schema.js';

/** Named types can refer to each other in chains and webs, which the size of the text does not bound. */
const MAX_DEPTH = 500;
const MAX_STEPS = 1_000_000;

/** The work that one comparison may take. */
export class Effort {
  #steps = 0;

  spend(steps: number, depth = 0): void {
    if (depth > MAX_DEPTH) invalidSchema(`its types refer to each other more than ${MAX_DEPTH} levels deep`);
    this.#steps += steps;
    if (this.#steps > MAX_STEPS) invalidSchema(`comparing it takes more than ${MAX_STEPS} steps`);
  }
}
