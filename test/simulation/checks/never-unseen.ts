import type { SessionLog } from "../history.ts";
import type { Host } from "../host.ts";
import type { MakeCheck } from "./check.ts";

/** Once it is reopened, a session and its sub-agents do nothing until a person turns to one of them. */
export const neverUnseen: MakeCheck = ({ history, deployment }, fail) => {
  if (deployment !== "local") return {};

  function requirePerson(host: Host, log: SessionLog): void {
    const [root] = log.key.split(":sub:");
    const family = [...history.logs.values()].filter(({ key }) => key.split(":sub:")[0] === root);
    const asked = family.flatMap(({ requests }) => requests);
    const relayed = log.isHarness ? [...history.logs.values()].flatMap(({ requests }) => requests) : [];
    const isSeen = [...asked, ...relayed].some((request) => request.host === host && wakes(request));
    if (!isSeen) fail(`${log.key} worked on ${host.name}, where nobody had asked it to`);
  }

  return {
    modelRequest: ({ host, log }) => requirePerson(host, log),
    harnessRead: ({ host, log }) => requirePerson(host, log),
    toolStart: ({ host, call }) => requirePerson(host, call.log),
  };
};

function wakes({ does, params }): boolean {
  return does !== "command" || /^\/(resume|compact|acp steer)/.test(params.message);
}
