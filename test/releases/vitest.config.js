import { defineConfig } from 'vitest/config';

// The writer runs under Vitest, because it uses the tests' clients.
export default defineConfig({
  test: {
    include: ['test/releases/write-release.ts'],
    testTimeout: 120_000,
    expect: { poll: { timeout: 30_000 } },
  },
});
