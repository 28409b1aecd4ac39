import { hasCode } from '../../base/errors.js';
import type { Entry } from '../../engine/entry.js';
import { decompressBody, isOpaque, type MemberSpan, membersIn } from '../../protocol/batch.js';
import { decodePayload, type MessageMetadata } from '../../protocol/message-payload.js';

/** Reading the clock costs more than reading a small member. */
const MEMBERS_PER_PAUSE = 128;
const BYTES_PER_PAUSE = 32 * 1024;

/** A decompressed batch, whose members are visited in short steps and never held all at once. */
export class OpenBatch {
  readonly metadata: MessageMetadata;
  readonly body: Buffer;
  readonly #pace: () => Promise<void>;

  /** Undefined where only a client can open it, or nobody. `visit` may then have seen its first members. */
  static async of(
    entry: Entry,
    pace: () => Promise<void>,
    visit: (member: MemberSpan) => void = () => {},
  ): Promise<OpenBatch | undefined> {
    try {
      const { metadata, body } = decodePayload(entry.payload);
      if (isOpaque(metadata)) return undefined;
      const batch = new OpenBatch(metadata, await decompressBody(metadata, body), pace);
      await batch.forEach(visit);
      return batch;
    } catch (error) {
      if (hasCode(error, 'bad-request', 'too-large', 'not-supported')) return undefined;
      throw error;
    }
  }

  private constructor(metadata: MessageMetadata, body: Buffer, pace: () => Promise<void>) {
    this.metadata = metadata;
    this.body = body;
    this.#pace = pace;
  }

  async forEach(visit: (member: MemberSpan) => void): Promise<void> {
    let pausedAt = 0;
    for (const member of membersIn(this.body, this.metadata.batchSize ?? 1)) {
      visit(member);
      if ((member.batchIndex + 1) % MEMBERS_PER_PAUSE > 0 && member.end - pausedAt < BYTES_PER_PAUSE)
        continue;
      pausedAt = member.end;
      await this.#pace();
    }
  }
}
