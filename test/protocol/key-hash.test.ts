import { expect, test } from 'vitest';
import { keySlotOf } from '../../src/protocol/key-hash.js';

test('a key has the slot of its bytes, whatever its length and the key before it', () => {
  for (const key of ['€'.repeat(341), '€'.repeat(342), 'key-1', '😀é', '', 'x'.repeat(5000)]) {
    const bytes = Buffer.from(key);
    const slot = keySlotOf({ orderingKey: bytes });
    expect(keySlotOf({ partitionKey: key })).toBe(slot);
    expect(keySlotOf({ partitionKey: bytes.toString('base64'), partitionKeyIsBase64: true })).toBe(slot);
  }
});
