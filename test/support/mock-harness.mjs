// A harness's process. It only joins its standard streams to the socket on which a test plays the harness.
import { spawn } from "node:child_process";
import { connect } from "node:net";

const [path, manner] = process.argv.slice(2);
const socket = connect(path);
socket.write(`${JSON.stringify({ pid: process.pid, cwd: process.cwd(), env: process.env, manner })}\n`);
socket.on("error", () => {});
socket.pipe(process.stdout);

if (manner === "stubborn" || manner === "command") {
  // It outlasts its input and TERM, and has started a command in a process group of its own.
  process.on("SIGTERM", () => {});
  process.stdout.on("error", () => {});
  if (manner === "stubborn") {
    spawn(process.execPath, [process.argv[1], path, "command"], { detached: true, stdio: "ignore" });
  }
  process.stdin.pipe(socket, { end: false });
} else {
  process.stdin.pipe(socket);
}
socket.on("close", () => process.stderr.write("the mock is leaving\n", () => process.exit(3)));
