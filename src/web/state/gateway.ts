import { effect, signal } from "@preact/signals";
import { connectRemote, type Link, type RemoteConnection } from "../../client/remote.ts";
import { credential } from "./address.ts";
import { refreshes } from "./sessions.ts";

export const connection = signal<RemoteConnection | undefined>(undefined);
export const link = signal<Link>({ state: "closed" });

/** Connects to the gateway that served the page, and again whenever a token is given. */
export function followCredential(): void {
  effect(() => {
    const { token } = credential.value;
    const url = new URL(".", location.href).href.replace(/^http/, "ws");
    const remote = token ? connectRemote({ url, token }) : undefined;
    connection.value = remote;
    link.value = remote?.link ?? { state: "closed" };
    const unsubscribe = remote?.onLink((next) => {
      link.value = next;
      if (next.state === "online") refreshes.value++;
    });
    return () => {
      unsubscribe?.();
      remote?.close();
    };
  });
}
