import { expect, test, vi } from "vitest";
import { ApiError, call, retried, UNANSWERED } from "./client";

const answer = (status: number, error?: unknown) =>
  Promise.resolve({ error, response: new Response(null, { status }) });

test("a failure names its cause, also when a proxy answers with a page", async () => {
  await expect(call(answer(409, { detail: "the study is signed" }))).rejects.toThrow("the study is signed");
  await expect(call(answer(502, "<html>"))).rejects.toThrow("the service failed, with error 502");
  await expect(call(Promise.reject(new TypeError()))).rejects.toMatchObject({ status: UNANSWERED });
});

test("only passing failures are tried again", async () => {
  vi.useFakeTimers();
  const request = vi.fn();
  for (const status of [UNANSWERED, 503, 429, 404]) request.mockRejectedValueOnce(new ApiError(status));
  const outcome = expect(retried(request, new AbortController().signal)).rejects.toMatchObject({ status: 404 });
  await vi.runAllTimersAsync();
  await outcome;
  expect(request).toHaveBeenCalledTimes(4);
});
