import type { DispatchRules } from '../engine/dispatcher.js';
import type { FailoverSpread } from '../engine/failover-election.js';
import type { SubscriptionHost } from '../engine/subscription.js';
import { isLimited, Throttle } from '../engine/throttle.js';
import type { Rate } from '../policy/topic-rules.js';
import type { Topic } from './topic.js';

/** Holds one subscription to its own dispatch rate, and to the limits that it shares with its topic and its broker. */
export class DispatchLimiter implements SubscriptionHost {
  readonly subscription: string;
  readonly isDurable: boolean;
  readonly #topic: Topic;
  readonly #throttle = new Throttle();

  constructor(topic: Topic, subscription: string, isDurable: boolean) {
    this.#topic = topic;
    this.subscription = subscription;
    this.isDurable = isDurable;
  }

  get rules(): DispatchRules {
    return this.#topic.rules;
  }

  get failoverSpread(): FailoverSpread {
    const { partitionIndex, name, host } = this.#topic;
    return partitionIndex === undefined || host.settings.current.activeConsumerFailoverConsistentHashing
      ? { topicName: name.fullName }
      : { partitionIndex };
  }

  get unackedShare(): number {
    return this.#topic.isPersistent ? this.#topic.host.limits.unackedShare : Infinity;
  }

  countUnacked(change: number): void {
    if (this.#topic.isPersistent) this.#topic.host.limits.countUnacked(change);
  }

  throttledMs(now: number): number {
    const { isPersistent, host } = this.#topic;
    return isPersistent ? Math.max(this.throttledByTopicMs(now), host.limits.dispatchWaitMs(now)) : 0;
  }

  throttledByTopicMs(now: number): number {
    // A non-persistent topic cannot hold a message back, only lose it.
    if (!this.#topic.isPersistent || this.#isUnlimited) return 0;
    return Math.max(
      this.#throttle.waitMs(this.#ownRate(now), now),
      this.#topic.dispatchThrottle.waitMs(this.#absolute(this.#topic.rules.dispatchRate, now), now),
    );
  }

  countDelivery(messages: number, bytes: number, now: number): void {
    const topic = this.#topic;
    topic.delivered.add(messages, bytes, now);
    if (topic.isPersistent) topic.host.limits.countDispatched(messages, bytes, now);
    if (this.#isUnlimited) return;
    topic.dispatchThrottle.take(this.#absolute(topic.rules.dispatchRate, now), messages, bytes, now);
    this.#throttle.take(this.#ownRate(now), messages, bytes, now);
  }

  get #isUnlimited(): boolean {
    const { dispatchRate, subscriptionDispatchRate, dispatchRateBySubscription } = this.#topic.rules;
    return (
      !isLimited(dispatchRate) &&
      !isLimited(subscriptionDispatchRate) &&
      dispatchRateBySubscription.size === 0
    );
  }

  #ownRate(now: number): Rate {
    const { dispatchRateBySubscription: named, subscriptionDispatchRate } = this.#topic.rules;
    return this.#absolute((named.size > 0 && named.get(this.subscription)) || subscriptionDispatchRate, now);
  }

  #absolute(rate: Rate, now: number): Rate {
    if (!rate.relativeToPublishRate || !isLimited(rate)) return rate;
    const published = this.#topic.published.perSecond(now);
    const raise = (limit: number, perSecond: number): number =>
      limit > 0 ? limit + perSecond * rate.periodSeconds : 0;
    return {
      ...rate,
      messages: raise(rate.messages, published.messages),
      bytes: raise(rate.bytes, published.bytes),
    };
  }
}
