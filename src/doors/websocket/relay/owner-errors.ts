import { GemingaError, messageOf } from '../../../base/errors.js';
import { ClientError, failedWith } from '../../../client/client-error.js';
import { errorInText } from '../../relay-protocol.js';
import { OwnerAwayError } from '../attachments.js';

/** What the owner refused with, or else why it was not reached. That is never the client's fault, as a 401 would say. */
export function ownerError(brokerId: string, error: unknown): GemingaError {
  if (error instanceof GemingaError) return error;
  const refusal = error instanceof ClientError && errorInText(error.message.slice(`${error.code}: `.length));
  if (refusal) {
    const isAway = refusal.code === 'unavailable' || refusal.code === 'consumer-not-found';
    return isAway ? new OwnerAwayError(refusal.message) : refusal;
  }
  const message = `Cannot reach the broker ${brokerId}, which serves the topic: ${messageOf(error)}`;
  const isAway = failedWith(error, 'Disconnected', 'Closed', 'Timeout', 'ServiceNotReady');
  return isAway ? new OwnerAwayError(message, { cause: error }) : new GemingaError('unavailable', message);
}
