/** Every command, for `/help`, completion and the chat services' native menus. */
export const COMMANDS = {
  steer: { usage: "/steer <text>", does: "Redirect the active run now" },
  tell: { usage: "/tell <text>", does: "The same as /steer" },
  queue: {
    usage: "/queue [steer|followup|collect|interrupt [options or text] | reset | edit|remove|move|now N]",
    does: "Show or change the waiting inputs, or what messages do during a run",
  },
  stop: { usage: "/stop", does: "Cancel the waiting inputs, the run, its jobs and its sub-agents" },
  pause: { usage: "/pause", does: "Hold the run at its next boundary" },
  resume: { usage: "/resume", does: "Continue, with what was sent meanwhile" },
  btw: { usage: "/btw <question>", does: "Ask a side question that leaves the run and its history alone" },
  approve: { usage: "/approve [id] [always]", does: "Allow a tool call that is waiting for approval" },
  deny: { usage: "/deny [id]", does: "Refuse a tool call that is waiting for approval" },
  subagents: {
    usage: "/subagents list | log <id|#> [limit] [tools] | info <id|#>",
    does: "Look at this session's sub-agents",
  },
  acp: {
    usage: "/acp spawn|steer|cancel|close|status|sessions|set-mode|model|doctor",
    does: "Run and steer a harness such as Codex or Claude Code",
  },
  status: { usage: "/status", does: "Show the run, the queue, the model and token use" },
  new: { usage: "/new", does: "Stop all work and start with an empty context" },
  compact: { usage: "/compact [what to keep]", does: "Summarise the context to make room" },
  model: { usage: "/model [provider/model]", does: "Show or change this session's model" },
  help: { usage: "/help", does: "List the commands" },
} as const;

export type CommandName = keyof typeof COMMANDS;
