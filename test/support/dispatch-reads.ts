import { onTestFinished } from 'vitest';
import { ByteBudget } from '../../src/base/byte-budget.js';

// No door tells whether a subscription is still reading its log, but each such read borrows from a budget.
const openReads = new Map<ByteBudget, number>();
let readsBegun = 0;

const { takeWhenRoom, giveBack } = ByteBudget.prototype;
ByteBudget.prototype.takeWhenRoom = function (bytes) {
  readsBegun++;
  openReads.set(this, (openReads.get(this) ?? 0) + 1);
  return takeWhenRoom.call(this, bytes);
};
ByteBudget.prototype.giveBack = function (bytes) {
  const count = openReads.get(this) ?? 0;
  if (count > 1) openReads.set(this, count - 1);
  else openReads.delete(this);
  giveBack.call(this, bytes);
};

/** The function returned tells whether a broker in this process has been reading for a subscription since this call. */
export function watchDispatchReads(): () => boolean {
  const wasReading = openReads.size > 0;
  const begunBefore = readsBegun;
  return () => wasReading || readsBegun > begunBefore;
}

let isTestUnderWay = false;

/** Earlier tests leave reads that never end, as the simulation's crashed brokers do. A test's first client forgets them. */
export function forgetEarlierReads(): void {
  if (isTestUnderWay) return;
  openReads.clear();
  isTestUnderWay = true;
  onTestFinished(() => {
    isTestUnderWay = false;
  });
}
