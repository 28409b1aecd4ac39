import type { IncomingMessage } from 'node:http';
import { GemingaError } from '../base/errors.js';
import { Throttle } from '../broker/api/index.js';
import { type HostScope, hostNameOf, isOwnHost } from './own-hosts.js';

const gates = new WeakMap<HostScope, HttpGate>();

/** What every request and upgrade must pass before a door looks at it. */
export class HttpGate {
  readonly #broker: HostScope;
  readonly #throttle = new Throttle();

  /** A broker's ports and doors share one, so that the rate is for them all. */
  static of(broker: HostScope): HttpGate {
    const gate = gates.get(broker) ?? new HttpGate(broker);
    gates.set(broker, gate);
    return gate;
  }

  private constructor(broker: HostScope) {
    this.#broker = broker;
  }

  /** Undefined if it may pass. `isOpen` marks what gives data to a caller without a credential in any case. */
  refusalOf({ headers }: IncomingMessage, isOpen = false): GemingaError | undefined {
    return this.#hostRefusal(headers.host, isOpen) ?? this.#rateRefusal();
  }

  #hostRefusal(host: string | undefined, isOpen: boolean): GemingaError | undefined {
    const { authenticationEnabled, anonymousUserRole } = this.#broker.settings.current;
    // A page under a stranger's name has no credential, and a browser always sends the header.
    if ((authenticationEnabled && !anonymousUserRole && !isOpen) || !host) return undefined;
    if (isOwnHost(host, this.#broker)) return undefined;
    const name = hostNameOf(host);
    return new GemingaError(
      'forbidden',
      name === undefined
        ? 'The Host header is neither a name nor an address'
        : `This broker does not answer under the name ${name}, which a stranger's web page could point at it. Add ${name} to webServiceAllowedHosts if it is yours`,
    );
  }

  #rateRefusal(): GemingaError | undefined {
    const { httpRequestsLimitEnabled, httpRequestsMaxPerSecond: perSecond } = this.#broker.settings.current;
    if (!httpRequestsLimitEnabled) return undefined;
    // A period must hold at least one request.
    const periodSeconds = Math.max(1, 1 / perSecond);
    const rate = { messages: Math.max(1, perSecond), bytes: 0, periodSeconds };
    const now = Date.now();
    if (this.#throttle.waitMs(rate, now) > 0)
      return new GemingaError(
        'too-many-requests',
        `Too Many Requests: httpRequestsMaxPerSecond is ${perSecond}. Try again`,
      );
    this.#throttle.take(rate, 1, 0, now);
    return undefined;
  }
}
