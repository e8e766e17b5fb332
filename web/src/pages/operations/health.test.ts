import { expect, test } from "vitest";
import { ApiError, type Schemas, UNANSWERED } from "../../api/client";
import { problemsOf } from "./health";

const WELL: Schemas["Operations"] = {
  problems: [],
  stages: {},
  destinations: { ris: { waiting: 1, stuck: 0, oldest_seconds: 1 } },
  arrivals_by_hour: [],
  quarantined: {},
  free_gib: 100,
};

test("health is good only on a present answer without problems", () => {
  expect(problemsOf({ data: WELL, error: undefined })).toEqual([]);
  expect(problemsOf({ data: undefined, error: undefined })).toBeUndefined();
  for (const status of [UNANSWERED, 500, 503]) {
    expect(problemsOf({ data: WELL, error: new ApiError(status) })).toEqual([expect.stringContaining("is down")]);
  }
});

test("a stuck delivery is a problem", () => {
  const data = { ...WELL, problems: ["no worker"], destinations: { ris: { waiting: 3, stuck: 2, oldest_seconds: 1 } } };
  expect(problemsOf({ data, error: undefined })).toEqual(["No worker.", "2 deliveries are stuck on the way to ris."]);
});
