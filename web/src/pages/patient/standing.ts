import { fromToday, today } from "../../amounts";
import type { Schemas } from "../../api/client";
import { OUTCOMES } from "./entries";

type Recall = Pick<
  Schemas["Recall"],
  "state" | "due_date" | "optional" | "outcome" | "outcome_date" | "acknowledged_by"
>;

/** What the patient is waiting for, in a sentence, and whether someone must act on it now. */
export function standingOf(recall: Recall, now = today()): { text: string; isPressing?: boolean } {
  const { state, due_date, optional, outcome, outcome_date, acknowledged_by } = recall;
  if (state === "urgent") return { text: "Nobody has acknowledged this result yet.", isPressing: true };
  if (state === "work_up") return { text: `In work-up. ${acknowledged_by} has taken charge.` };
  if (state === "awaiting_report") return { text: "Scanned again. The new report is not signed yet." };
  if (state === "closed" || !due_date) {
    return { text: outcome ? `No longer recalled: ${OUTCOMES[outcome]}, ${outcome_date}.` : "No follow-up is needed." };
  }
  const when = `${due_date}, ${fromToday(due_date, now)}`;
  if (optional) return { text: `An optional scan was advised for ${when}.` };
  if (due_date < now) return { text: `Overdue: the next scan was due on ${when}.`, isPressing: true };
  return { text: `The next scan is due on ${when}.` };
}
