// What only an administrator does on a patient's page.

import { counted } from "../../amounts";
import { api, call } from "../../api/client";
import { ask } from "../../components/dialogs";
import { FieldError, Input, textOf } from "../../components/Form";
import { toast } from "../../components/toasts";
import { go, hrefOf } from "../../shell/router";
import { Entries } from "../trail/Entries";
import { introduce, nameOfPerson } from "./people";
import { type PatientRecord, pathOf } from "./record";

const MOST_VIEWS = 1000;
const AGREEMENT = "erase";

export async function showViews(record: PatientRecord) {
  const params = { path: pathOf(record), query: { limit: MOST_VIEWS } };
  const entries = await call(api.GET("/v1/patients/{patient_ref}/views", { params }));
  const body = (
    <>
      <Entries entries={entries} empty="Nobody has." />
      {entries.length === MOST_VIEWS && <p>These are the newest. The audit trail has them all.</p>}
    </>
  );
  await ask({ title: `Who viewed ${nameOfPerson(record)}`, body, wide: true });
}

export function askToErase(record: PatientRecord) {
  async function erase(data: FormData) {
    const typed = textOf(data, "agreement").trim().toLowerCase();
    if (typed !== AGREEMENT) throw new FieldError("agreement", `type the word ${AGREEMENT}`);
    const { studies } = await call(api.POST("/v1/erasures", { body: pathOf(record) }));
    toast(`The patient is erased, with ${counted(studies, "study", "studies")}.`);
    go(hrefOf("worklist"), { replace: true });
  }
  const body = (
    <>
      <p>
        <b>{introduce(record)}</b>
      </p>
      <p>
        This removes {counted(record.exams.length, "exam")} with all images, signed reports, facts, outcomes and
        contacts. It cannot be undone. Backups, and what other systems have been sent, stay.
      </p>
      <Input label={`Type “${AGREEMENT}” to agree`} name="agreement" autocomplete="off" />
    </>
  );
  return ask({ title: "Erase this patient for good?", body, confirm: "Erase for good", onConfirm: erase });
}
