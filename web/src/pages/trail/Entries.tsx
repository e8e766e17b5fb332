import { moment } from "../../amounts";
import type { Schemas } from "../../api/client";
import { Table } from "../../components/Table";
import { hrefOf } from "../../shell/router";
import { capitalised } from "../../words";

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
        Study: ({ study_id }) => study_id && <a href={hrefOf("study", study_id)}>{study_id.slice(0, 8)}</a>,
        Detail: (entry) => entry.detail || null,
      }}
    />
  );
}
