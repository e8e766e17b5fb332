import type { FunctionComponent } from "preact";
import { AuditPage } from "../pages/audit/AuditPage";
import { OperationsPage } from "../pages/operations/OperationsPage";
import { PatientPage } from "../pages/patient/PatientPage";
import { ProgrammePage } from "../pages/programme/ProgrammePage";
import { ReadingPage } from "../pages/reading/ReadingPage";
import { TrailPage } from "../pages/trail/TrailPage";
import { UsersPage } from "../pages/users/UsersPage";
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
  ["patient", { title: "Patient", View: PatientPage }],
  ["programme", { title: "Programme", View: ProgrammePage, linked: true }],
  ["audit", { title: "Audit", View: AuditPage, linked: true }],
  ["operations", { title: "Operations", View: OperationsPage, linked: true }],
  ["users", { title: "Users", View: UsersPage, linked: "administrator" }],
  ["trail", { title: "Trail", View: TrailPage, linked: "administrator" }],
]);
