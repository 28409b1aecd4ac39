import { createPacer } from './pacer.js';

/** So many share one sync, or one call to another broker. */
const AT_ONCE = 64;

/** `run` gives one result for each of the items that it gets. */
export async function inTurns<Item, Result>(
  items: readonly Item[],
  run: (some: readonly Item[]) => Promise<readonly Result[]>,
): Promise<Result[]> {
  const pace = createPacer();
  const results: Result[] = [];
  for (let first = 0; first < items.length; first += AT_ONCE) {
    results.push(...(await run(items.slice(first, first + AT_ONCE))));
    await pace();
  }
  return results;
}
