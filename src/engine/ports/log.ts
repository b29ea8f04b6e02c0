type Write = (fields: Record<string, unknown>, message: string) => void;

/** The part of pino's interface that is used. */
export interface Log {
  info: Write;
  warn: Write;
  error: Write;
}

export const SILENT_LOG: Log = { info() {}, warn() {}, error() {} };
