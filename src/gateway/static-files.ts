import { readFile } from "node:fs/promises";
import type { ServerResponse } from "node:http";
import { extname, join } from "node:path";

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".txt": "text/plain; charset=utf-8",
  ".json": "application/json",
  ".map": "application/json",
  ".webmanifest": "application/manifest+json",
  ".svg": "image/svg+xml",
  ".png": "image/png",
  ".ico": "image/x-icon",
  ".woff2": "font/woff2",
};

/** No segment starts with a dot and nothing is decoded, so a path cannot leave the folder. */
const PLAIN_PATH = /^(\/[\w-][\w.-]*)+$/;

/** Serves a file of the web UI. False if there is none at `path`. */
export async function serveFile(root: string, path: string, response: ServerResponse): Promise<boolean> {
  const file = path === "/" ? "/index.html" : path;
  const type = TYPES[extname(file)];
  if (!type || !PLAIN_PATH.test(file)) return false;
  const body = await readFile(join(root, file)).catch(() => undefined);
  if (!body) return false;
  response.writeHead(200, { "content-type": type, "content-length": body.length }).end(body);
  return true;
}
