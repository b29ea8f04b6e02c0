import type { Writable } from "node:stream";

/**
 * The way out to one client. Writing never waits, so a client that falls behind delays nobody: it is
 * dropped once too much is buffered for it.
 */
export class Outlet {
  private readonly stream: Writable;
  private readonly maxBufferedBytes: number;
  private readonly drop: () => void;
  /** The largest message since the buffer was empty. It is not counted, as one reply may exceed the limit. */
  private largest = 0;
  private corked = false;

  constructor(stream: Writable, maxBufferedBytes: number, drop: () => void) {
    this.stream = stream;
    this.maxBufferedBytes = maxBufferedBytes;
    this.drop = drop;
  }

  /** Whether a message of this size may be written now. */
  admit(bytes: number): boolean {
    const { stream } = this;
    if (stream.destroyed || stream.writableEnded) return false;
    const buffered = stream.writableLength;
    this.largest = buffered === 0 ? bytes : Math.max(this.largest, bytes);
    if (buffered + bytes - this.largest > this.maxBufferedBytes) {
      this.drop();
      return false;
    }
    if (!this.corked) this.cork();
    return true;
  }

  /** Resolves when the client has caught up, or gone. */
  async drained(): Promise<void> {
    const { stream } = this;
    if (!stream.writableNeedDrain) return;
    await new Promise<void>((resolve) => {
      const done = (): void => {
        stream.off("drain", done).off("close", done);
        resolve();
      };
      stream.on("drain", done).on("close", done);
    });
  }

  /** What one commit causes leaves in one system call. */
  private cork(): void {
    this.corked = true;
    this.stream.cork();
    process.nextTick(() => {
      this.corked = false;
      this.stream.uncork();
    });
  }
}
