// Calls to the REST API, typed by its OpenAPI document.

import createClient from "openapi-fetch";
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];

/** The gateway takes the log-in cookie only from requests that carry this header. */
export const PAGE_HEADER = { "X-Lungscreen-Page": "1" };
export const UNANSWERED = 0;
const PATIENCE_MS = 60_000;

export const api = createClient<paths>({
  headers: PAGE_HEADER,
  // A connection that hangs must end as a failure that the user sees.
  fetch: (request) => fetch(request, { signal: AbortSignal.any([request.signal, AbortSignal.timeout(PATIENCE_MS)]) }),
});

interface Problem {
  detail?: unknown;
  /** What is wrong with each field of the request, in plain words. */
  fields?: Record<string, string>;
  [more: string]: unknown;
}

export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly body: Problem = {},
  ) {
    const fallback = status === UNANSWERED ? "the service does not answer" : `the service failed, with error ${status}`;
    super(typeof body.detail === "string" ? body.detail : fallback);
  }

  /** Whether the same request may well succeed later, if only after a new log-in. */
  get isPassing(): boolean {
    return [UNANSWERED, 401, 429].includes(this.status) || this.status >= 500;
  }
}

/** Tells the shell of a refused log-in ("unauthorized"), and whether the service answers ("answered", "unanswered"). */
export const connection = new EventTarget();

/** The body of a successful answer, as in `await call(api.GET("/v1/users"))`. Anything else throws an ApiError. */
export async function call<Data>(
  request: Promise<{ data?: Data; error?: unknown; response: Response }>,
): Promise<Data> {
  const askedAt = performance.now();
  const { data, error, response } = await request.catch((cause: Error) => {
    if (cause.name !== "AbortError") connection.dispatchEvent(new Event("unanswered"));
    throw new ApiError(UNANSWERED);
  });
  connection.dispatchEvent(new Event("answered"));
  if (response.ok) return data as Data;
  if (response.status === 401) connection.dispatchEvent(new CustomEvent("unauthorized", { detail: askedAt }));
  throw new ApiError(response.status, error && typeof error === "object" ? (error as Problem) : {});
}

const LONGEST_PAUSE_MS = 4000;

/** Repeats a request that changes nothing, for as long as it fails for a passing cause. */
export async function retried<Data>(request: () => Promise<Data>, signal: AbortSignal): Promise<Data> {
  for (let pause = 250; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    try {
      return await request();
    } catch (error) {
      if (!(error instanceof ApiError && error.isPassing)) throw error;
    }
    await new Promise((resume) => setTimeout(resume, pause));
    signal.throwIfAborted();
  }
}
