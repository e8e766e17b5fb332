import type { ComponentChildren } from "preact";
import type { Query } from "../api/query";
import { messageOf } from "../words";
import { Button } from "./Button";

/** A query's answer. If the latest request failed, it says so above the answer before. */
export function Loaded<Data>({ query, children }: { query: Query<Data>; children: (data: Data) => ComponentChildren }) {
  const { data, error, reload } = query;
  return (
    <>
      {error && (
        <p class="error" role="alert">
          {messageOf(error)} {data !== undefined && "What is shown may be out of date. "}
          <Button class="link" onClick={reload}>
            Try again
          </Button>
        </p>
      )}
      {data === undefined ? !error && <p class="faint">Loading…</p> : children(data)}
    </>
  );
}
