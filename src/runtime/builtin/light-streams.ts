/**
 * As much of web streams as the AI SDK's provider packages use. Each token passes through five or six,
 * and Node's own took a third of a busy gateway's CPU, so the build gives the packages these instead.
 *
 * There is no back pressure, as a reply is always read as fast as it comes, and there are no locks.
 */
import { createParser, type EventSourceMessage } from "eventsource-parser";

interface Controller<T> {
  enqueue(chunk: T): void;
  close(): void;
  error(reason: unknown): void;
}

interface Source<T> {
  start?(controller: Controller<T>): unknown;
  pull?(controller: Controller<T>): unknown;
  cancel?(reason: unknown): unknown;
}

interface Transformer<In, Out> {
  start?(controller: Controller<Out>): unknown;
  transform(chunk: In, controller: Controller<Out>): unknown;
  flush?(controller: Controller<Out>): unknown;
}

type Chunk<T> = { done: false; value: T };
type Read<T> = Chunk<T> | { done: true; value?: undefined };
type End = { failed: false } | { failed: true; reason: unknown };

const DONE = { done: true } as const;

/** It is its own reader, and takes one read at a time. */
export class ReadableStream<T> {
  readonly #source: Source<T>;
  readonly #controller: Controller<T> = {
    enqueue: (value) => this.#put(value),
    close: () => this.#finish({ failed: false }),
    error: (reason) => this.#finish({ failed: true, reason }),
  };
  #queue: Chunk<T>[] = [];
  #taken = 0;
  #end: End | undefined;
  #wake: (() => void) | undefined;

  constructor(source: Source<T>) {
    this.#source = source;
    Promise.resolve(source.start?.(this.#controller)).catch(this.#controller.error);
  }

  getReader(): this {
    return this;
  }

  releaseLock(): void {}

  async read(): Promise<Read<T>> {
    for (;;) {
      const next = this.#take();
      if (next) return next;
      if (this.#end?.failed) throw this.#end.reason;
      if (this.#end) return DONE;
      if (this.#source.pull) await this.#source.pull(this.#controller);
      else await new Promise<void>((resolve) => (this.#wake = resolve));
    }
  }

  async cancel(reason?: unknown): Promise<void> {
    if (this.#end) return;
    this.#controller.close();
    await this.#source.cancel?.(reason);
  }

  pipeThrough<Out>({ transformer }: TransformStream<T, Out>): ReadableStream<Out> {
    const pump = async (controller: Controller<Out>): Promise<void> => {
      await transformer.start?.(controller);
      await this.#each((chunk) => transformer.transform(chunk, controller));
      await transformer.flush?.(controller);
      controller.close();
    };
    return new ReadableStream({
      start: (controller) => pump(controller).finally(() => this.cancel()),
      cancel: (reason) => this.cancel(reason),
    });
  }

  /** The source is cancelled once both branches are. */
  tee(): ReadableStream<T>[] {
    let wanted = 2;
    const cancel = (reason: unknown): unknown => --wanted === 0 && this.cancel(reason);
    const branches = [new ReadableStream<T>({ cancel }), new ReadableStream<T>({ cancel })];
    const put = (chunk: T): void => {
      for (const branch of branches) branch.#put(chunk);
    };
    const finish = (end: End): void => {
      for (const branch of branches) branch.#finish(end);
    };
    this.#each(put).then(
      () => finish({ failed: false }),
      (reason) => finish({ failed: true, reason }),
    );
    return branches;
  }

  /** A loop over `read` would leave promises waiting between tokens, for each collection to copy. */
  #each(consume: (chunk: T) => unknown): Promise<void> {
    return new Promise((resolve, reject) => {
      const drain = (): unknown => {
        for (let next = this.#take(); next; next = this.#take()) {
          const pending = consume(next.value);
          if (pending instanceof Promise) return pending.then(resume, reject);
        }
        if (this.#end) return this.#end.failed ? reject(this.#end.reason) : resolve();
        if (this.#source.pull)
          return Promise.resolve(this.#source.pull(this.#controller)).then(resume, reject);
        this.#wake = resume;
        return undefined;
      };
      const resume = (): void => {
        this.#wake = undefined;
        try {
          drain();
        } catch (error) {
          reject(error);
        }
      };
      resume();
    });
  }

  #put(value: T): void {
    if (this.#end) return;
    this.#queue.push({ done: false, value });
    this.#wake?.();
  }

  #take(): Chunk<T> | undefined {
    const next = this.#queue[this.#taken];
    if (next && ++this.#taken === this.#queue.length) [this.#queue, this.#taken] = [[], 0];
    return next;
  }

  #finish(end: End): void {
    this.#end ??= end;
    this.#wake?.();
  }
}

export class TransformStream<In, Out> {
  readonly transformer: Transformer<In, Out>;

  constructor(transformer: Transformer<In, Out>) {
    this.transformer = transformer;
  }
}

export class TextDecoderStream extends TransformStream<Uint8Array, string> {
  constructor() {
    const decoder = new TextDecoder();
    super({
      transform: (bytes, controller) => controller.enqueue(decoder.decode(bytes, { stream: true })),
      flush: (controller) => controller.enqueue(decoder.decode()),
    });
  }
}

export class EventSourceParserStream extends TransformStream<string, EventSourceMessage> {
  constructor({ maxBufferSize }: { maxBufferSize?: number } = {}) {
    let feed: (text: string) => void;
    super({
      start({ enqueue, error }) {
        const onError = (fault: { type: string }): unknown =>
          fault.type === "max-buffer-size-exceeded" && error(fault);
        feed = createParser({ onEvent: enqueue, onError, maxBufferSize }).feed;
      },
      transform: (text) => feed(text),
    });
  }
}
