// Calls to the REST API. An error that nobody catches is shown to the user by main.js.

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const PAGE_HEADER = { "X-Lungscreen-Page": "1" };

export async function api(method, path, body, headers = {}) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const response = await fetch(`/v1${path}`, {
    method,
    body: isJson ? JSON.stringify(body) : body,
    headers: { ...PAGE_HEADER, ...(isJson && { "Content-Type": "application/json" }), ...headers },
  }).catch(() => Promise.reject(new ApiError(0, "the service does not answer")));
  const type = response.headers.get("Content-Type") ?? "";
  const content = await (type.includes("json") && response.status !== 204 ? response.json() : type.includes("octet") ? response.arrayBuffer() : response.text());
  if (!response.ok) throw new ApiError(response.status, content.detail ?? `error ${response.status}`);
  return content;
}

/** Runs now, and again after each pause, until the page is left. */
export function poll(signal, milliseconds, task) {
  const run = async () => {
    if (signal.aborted) return;
    try {
      await task();
    } finally {
      setTimeout(run, milliseconds);
    }
  };
  run();
}
