import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Outcome } from "../launch.ts";

export interface Result extends Outcome {
  machine: string;
  date: string;
}

export function loadResults(file: string): Result[] {
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : [];
}

export function saveResults(file: string, results: Result[]): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, `${JSON.stringify(results, null, 2)}\n`);
}
