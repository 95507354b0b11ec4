import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/harnesses/*.harness.ts'],
    pool: 'forks',
    maxWorkers: 1,
    testTimeout: 600_000,
    hookTimeout: 90_000,
  },
});
