import type { FunctionComponent } from "preact";
import { ReadingPage } from "../pages/reading/ReadingPage";
import { WorklistPage } from "../pages/worklist/WorklistPage";
import type { Role } from "./session";

export interface Page {
  title: string;
  View: FunctionComponent<{ id: string }>;
  /** Whether the bar links to it, and for which role if not for all. */
  linked?: true | Role;
}

export const HOME: Page = { title: "Worklist", View: WorklistPage, linked: true };

/** By the first part of the address, in the order of the bar. */
export const PAGES = new Map<string, Page>([
  ["worklist", HOME],
  ["study", { title: "Reading", View: ReadingPage }],
]);
