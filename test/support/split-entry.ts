import { decompressBody, isOpaque, messagesIn, wholeMessage } from '../../src/protocol/batch.js';

/** The messages of a received entry. An opaque body comes back untouched, as one message. */
export async function splitEntry({ metadata, body }) {
  if (isOpaque(metadata)) return [wholeMessage(metadata, body)];
  return [...messagesIn(metadata, await decompressBody(metadata, body))];
}
