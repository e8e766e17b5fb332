import { counted } from "../../amounts";
import type { Schemas } from "../../api/client";
import type { Query } from "../../api/query";
import { messageOf, sentence } from "../../words";

/** All that an operator must see to. An answer from before a failed request proves nothing, so it is left out. */
export function problemsOf({
  data,
  error,
}: Pick<Query<Schemas["Operations"]>, "data" | "error">): string[] | undefined {
  if (error) return [`The service is down, or cannot be reached from here. ${messageOf(error)}`];
  if (!data) return undefined;
  const stuck = Object.entries(data.destinations).filter(([, outbox]) => outbox.stuck);
  return [
    ...(data.problems ?? []).map(sentence),
    ...stuck.map(
      ([name, outbox]) => `${counted(outbox.stuck, "delivery is", "deliveries are")} stuck on the way to ${name}.`,
    ),
  ];
}
