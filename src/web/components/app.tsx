import type { JSX } from "preact";
import { connection, link } from "../state/gateway.ts";
import { SignIn } from "./sign-in.tsx";
import { Workspace } from "./workspace.tsx";

export function App(): JSX.Element {
  if (link.value.state === "refused") return <SignIn refusal={link.value.error.message} />;
  return connection.value ? <Workspace connection={connection.value} /> : <SignIn />;
}
