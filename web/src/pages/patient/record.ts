import type { Schemas } from "../../api/client";
import { saved } from "../../api/saved";
import { hasRole } from "../../shell/session";

export type PatientRecord = Schemas["PatientRecord"];
export type Exam = Schemas["PatientExam"];

/** What each part of the patient's page is given. */
export interface Part {
  record: PatientRecord;
  reload: () => Promise<void>;
}

export const mayEnter = (): boolean => hasRole("reader", "coordinator");

export const pathOf = (record: PatientRecord) => ({ patient_ref: record.ref });

export const dateOf = (exam: Exam | undefined): string => exam?.exam_date ?? "Unknown date";

/** Sends a change, and shows the record as it then stands. */
export async function change({ reload }: Part, request: Parameters<typeof saved>[0]): Promise<void> {
  await saved(request);
  await reload();
}
