import { defineConfig } from "vitest/config";
import { AI_SDK_FILE, withLightStreams } from "./scripts/build/light-streams.ts";

export default defineConfig({
  plugins: [
    {
      name: "light-streams",
      transform: (code, id) =>
        AI_SDK_FILE.test(id) ? { code: withLightStreams(code), map: null } : undefined,
    },
  ],
  test: {
    server: { deps: { inline: [AI_SDK_FILE] } },
    include: ["src/**/*.test.{ts,tsx}", "test/**/*.test.ts"],
    globalSetup: ["test/support/run-folder.ts"],
    setupFiles: ["test/support/clean-environment.ts"],
    // Tests wait on events. These limits only end a test that hangs.
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
});
