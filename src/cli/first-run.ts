/** Leads a person with no config to a model that works, or to the demo. */
import { dirname } from "node:path";
import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";
import JSON5 from "json5";
import * as z from "zod";
import type { LoadedConfig } from "../app/config/load.ts";
import { checkModel } from "../app/model-check.ts";
import { makePrivateFolder, writePrivateFile } from "../app/paths.ts";
import { openModels } from "../app.ts";
import { CONFIG } from "../protocol/config.ts";
import { READY_MADE } from "../runtime/builtin/index.ts";
import { print } from "./output.ts";

interface Choice {
  provider: string;
  model: string;
  baseUrl?: string;
  apiKey?: string;
}

const PROVIDERS = [
  { provider: "anthropic", label: "Anthropic" },
  { provider: "openai", label: "OpenAI" },
  { provider: "google", label: "Google Gemini" },
  { provider: "openrouter", label: "OpenRouter" },
  { provider: "ollama", label: "Ollama" },
  { provider: "custom", label: "Another OpenAI-compatible server, such as llama.cpp" },
];

const MODEL_LIST = z.object({ data: z.array(z.object({ id: z.string() })) });

/** Saves a config only once its model has answered. Returns without one if the person chooses the demo. */
export async function firstRun(loaded: LoadedConfig): Promise<void> {
  print("Coxswain has no model yet.");
  for (;;) {
    const provider = await chooseProvider();
    if (provider === undefined) return;
    const settings = settingsFor(await describe(provider));
    const problem = await check(settings, loaded);
    if (problem) {
      print(`\n${problem}`);
      continue;
    }
    makePrivateFolder(dirname(loaded.file));
    writePrivateFile(loaded.file, `${JSON5.stringify(settings, { space: 2, quote: '"' })}\n`);
    print(`It works. Saved in ${loaded.file}, which only you can read.`);
    return;
  }
}

async function chooseProvider(): Promise<string | undefined> {
  print("\n  1  The offline demo, which needs no key");
  for (const [index, { label }] of PROVIDERS.entries()) print(`  ${index + 2}  ${label}`);
  print("");
  for (;;) {
    const answer = (await ask("Choose", "1")).toLowerCase();
    if (answer === "1" || answer === "demo") return undefined;
    const chosen = PROVIDERS.find(
      ({ provider }, index) => answer === provider || answer === String(index + 2),
    );
    if (chosen) return chosen.provider;
    print(`Type a number from 1 to ${PROVIDERS.length + 1}.`);
  }
}

async function describe(provider: string): Promise<Choice> {
  const made = READY_MADE.get(provider);
  if (made?.defaultModel) {
    const apiKey = await askSecret("Paste your API key");
    return { provider, apiKey, model: await ask("Model", made.defaultModel) };
  }
  const address = await ask("Address", made?.baseUrl ?? "http://127.0.0.1:8080/v1");
  const baseUrl = withSchemeAndPath(address);
  const apiKey = made ? undefined : (await askSecret("API key, if it needs one")) || undefined;
  const served = await listModels(baseUrl, apiKey);
  print(served.length > 0 ? `It serves ${served.slice(0, 20).join(", ")}.` : "It did not list any model.");
  return { provider, baseUrl, apiKey, model: await ask("Model", served[0]) };
}

/** People type `localhost:11434`. */
function withSchemeAndPath(address: string): string {
  const url = (address.includes("://") ? address : `http://${address}`).replace(/\/+$/, "");
  return URL.canParse(url) && new URL(url).pathname === "/" ? `${url}/v1` : url;
}

/** The check that follows explains any fault, so here a fault is just an empty list. */
async function listModels(baseUrl: string, apiKey: string | undefined): Promise<string[]> {
  try {
    const headers = apiKey ? { authorization: `Bearer ${apiKey}` } : undefined;
    const response = await fetch(`${baseUrl}/models`, { headers, signal: AbortSignal.timeout(5000) });
    return MODEL_LIST.parse(await response.json()).data.map(({ id }) => id);
  } catch {
    return [];
  }
}

function settingsFor({ provider, model, ...access }: Choice): object {
  return {
    models: { providers: { [provider]: access } },
    agents: { defaults: { model: { primary: `${provider}/${model}` } } },
  };
}

async function check(settings: object, loaded: LoadedConfig): Promise<string | undefined> {
  const { data: config } = CONFIG.safeParse(settings);
  if (!config) return "That is not an address. Give one like http://127.0.0.1:8080/v1.";
  const { runtime, model = "", problem } = openModels({ ...loaded, config });
  if (problem) return problem;
  print(`Checking ${model}…`);
  return checkModel(runtime, model);
}

async function ask(question: string, fallback = ""): Promise<string> {
  return (await readLine(`${question}${fallback && ` [${fallback}]`}: `, process.stdout)) || fallback;
}

async function askSecret(question: string): Promise<string> {
  // The line is being read before the question shows, so that the terminal cannot echo a quick paste.
  const typed = readLine("", new Writable({ write: (_chunk, _encoding, done) => done() }));
  process.stdout.write(`${question} (hidden): `);
  return typed.finally(() => print(""));
}

async function readLine(prompt: string, output: NodeJS.WritableStream): Promise<string> {
  const lines = createInterface({ input: process.stdin, output, terminal: true });
  // Ctrl-C and Ctrl-D. Nothing is open yet that needs closing.
  const quit = (): never => {
    print("");
    process.exit(130);
  };
  lines.once("close", quit);
  const answer = await lines.question(prompt);
  lines.off("close", quit).close();
  return answer.trim();
}
