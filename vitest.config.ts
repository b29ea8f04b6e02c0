import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["src/**/*.test.{ts,tsx}", "test/**/*.test.ts"],
    globalSetup: ["test/support/run-folder.ts"],
    setupFiles: ["test/support/clean-environment.ts"],
    // Tests wait on events. These limits only end a test that hangs.
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
});
