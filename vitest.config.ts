import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // Each file gets its own process: umask, descriptors and a blocked system call stay inside it.
    pool: 'forks',
    maxWorkers: 2,
    // Longer than a command's own timeout, so that the error names the command that hung.
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
});
