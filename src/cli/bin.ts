#!/usr/bin/env node
import module from "node:module";

// Node 22 and later keep compiled code between runs, for whatever is imported after this call.
if ("enableCompileCache" in module && typeof module.enableCompileCache === "function") {
  module.enableCompileCache();
}

const { main } = await import("./main.ts");
await main(process.argv.slice(2));
