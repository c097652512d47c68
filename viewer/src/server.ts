// Asks the server, and asks again for as long as it is working on the answer.
import type { Answers, Name } from "./answers";
import { learnNames } from "./names";

export type Parameters = Record<string, string | number | undefined>;

export interface Asking {
  signal?: AbortSignal;
  onProgress?: (fraction: number) => void;
}

const NOT_READY = 202;

export async function ask<Route extends keyof Answers>(
  route: Route,
  parameters: Parameters = {},
  { signal, onProgress }: Asking = {},
): Promise<Answers[Route]> {
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries(parameters)) if (value !== undefined) query.set(key, String(value));
  for (;;) {
    const method = route === "reload" ? "POST" : "GET";
    const reply = await fetch(`api/${route}?${query.toString()}`, { method, signal }).catch((error: unknown) => {
      throw signal?.aborted ? error : new Error("luge view does not answer. Has it been stopped?");
    });
    if (reply.headers.get("Content-Type") !== "application/json") throw new Error(await reply.text());
    const body = (await reply.json()) as Answers[Route] & { error?: string; progress?: number; names?: Name[] };
    signal?.throwIfAborted();
    if (!reply.ok) throw new Error(body.error);
    if (reply.status !== NOT_READY) {
      learnNames(body.names ?? []);
      return body;
    }
    onProgress?.(body.progress ?? 0);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

// Work of which only the newest matters: starting it again cancels what is under way.
export class LatestWork {
  private controller = new AbortController();

  constructor(private readonly onError: (message: string) => void) {}

  cancel(): void {
    this.controller.abort();
  }

  start(work: (signal: AbortSignal) => Promise<void>): void {
    this.cancel();
    const { signal } = (this.controller = new AbortController());
    work(signal).catch((error: unknown) => {
      if (!signal.aborted) this.onError(messageOf(error));
    });
  }
}
