import type { Schemas } from "../../api/client";

export interface RecallList {
  name: keyof Schemas["RecallLists"];
  title: string;
  short: string;
  alarming?: boolean;
}

/** The most pressing first. */
export const LISTS: RecallList[] = [
  { name: "urgent", title: "Urgent: not yet acknowledged", short: "Urgent", alarming: true },
  { name: "work_up", title: "In work-up", short: "In work-up" },
  { name: "overdue", title: "Overdue", short: "Overdue", alarming: true },
  { name: "due", title: "Due within 60 days", short: "Due soon" },
  { name: "awaiting_report", title: "Scanned again, report not yet signed", short: "Scanned again" },
  { name: "later", title: "Due later", short: "Due later" },
  { name: "closed", title: "No longer recalled", short: "Closed" },
];
