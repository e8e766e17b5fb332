import { moment } from "../../amounts";
import type { Schemas } from "../../api/client";
import { Table } from "../../components/Table";
import { hrefOf } from "../../shell/router";
import { capitalised } from "../../words";

function subjectOf({ study_id, patient_ref }: Schemas["Entry"]) {
  if (study_id) return <a href={hrefOf("study", study_id)}>Study {study_id.slice(0, 8)}</a>;
  return patient_ref && <a href={hrefOf("patient", patient_ref)}>Patient {patient_ref.slice(0, 8)}</a>;
}

export function Entries({ entries, empty }: { entries: Schemas["Entry"][]; empty: string }) {
  return (
    <Table
      rows={entries}
      keyOf={(entry) => entry.id}
      empty={empty}
      columns={{
        When: (entry) => <span class="nowrap">{moment(entry.at)}</span>,
        Who: (entry) => entry.actor,
        Did: (entry) => capitalised(entry.action),
        Of: subjectOf,
        Detail: (entry) => entry.detail || null,
      }}
    />
  );
}
