import type { ClientInfo } from '../engine/consumer.js';

/** A client's address without its port. */
export function hostOf({ address }: Pick<ClientInfo, 'address'>): string {
  return address.replace(/:\d+$/, '');
}
