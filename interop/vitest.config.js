import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    root: fileURLToPath(new URL('.', import.meta.url)),
    include: ['scenarios/**/*.test.js', 'comparison/*.test.js', 'avro/*.test.js'],
    globalSetup: ['harness/global-setup.js'],
    // One worker runs the files in turn, so that they share one broker and one process per client.
    isolate: false,
    maxWorkers: 1,
    maxConcurrency: 6,
    testTimeout: 180_000,
    hookTimeout: 180_000,
    teardownTimeout: 60_000,
  },
  cacheDir: '../node_modules/.vite/interop',
});
