// What became of the patient, and who has been in touch. The newest entry comes first.

import { joined } from "../../amounts";
import { api } from "../../api/client";
import { Button } from "../../components/Button";
import { ask } from "../../components/dialogs";
import { Section } from "../../components/Section";
import { Table } from "../../components/Table";
import { CONTACTS, describeFollowUp, OUTCOMES } from "./entries";
import { nameOfPerson } from "./people";
import { change, dateOf, mayEnter, type Part, pathOf } from "./record";
import { askForContact, askForOutcome, type Subject } from "./recording";

function subjectOf({ record, reload }: Part): Subject {
  const leads = (id: string) => record.recalls.some((recall) => recall.id === id);
  const signed = record.exams
    .filter((exam) => exam.signed_by)
    .sort((a, b) => Number(leads(b.id)) - Number(leads(a.id)));
  const exams = signed.map((exam) => [exam.id, joined(dateOf(exam), exam.badge)] as const);
  return { ref: record.ref, name: nameOfPerson(record), exams, onSaved: reload };
}

interface Entry {
  id: number;
  on: string;
  study_id: string | null;
  note?: string;
  entered_by: string;
  title: string;
  details?: string;
}

interface Props {
  part: Part;
  kind: "outcomes" | "contacts";
  entries: Entry[];
}

function Entries({ part, kind, entries }: Props) {
  const { record } = part;

  function remove(entry: Entry) {
    const params = { path: { ...pathOf(record), entry_id: entry.id } };
    return ask({
      title: `Remove “${entry.title}” of ${entry.on}?`,
      body: kind === "outcomes" && <p>The recall lists and the audit then go on as if it had never been entered.</p>,
      confirm: "Remove it",
      onConfirm: () => change(part, api.DELETE(`/v1/patients/{patient_ref}/${kind}/{entry_id}`, { params })),
    });
  }

  function describe({ title, details, note, study_id, entered_by }: Entry) {
    const exam = record.exams.find(({ id }) => id === study_id);
    return (
      <>
        <b>{title}</b>
        <div>{details}</div>
        <div class="note">{note}</div>
        <div class="faint">
          Entered by {entered_by}
          {exam && (
            <>
              , for the exam of <span class="nowrap">{dateOf(exam)}</span>
            </>
          )}
        </div>
      </>
    );
  }

  return (
    <Table
      class="history"
      rows={entries.toReversed()}
      keyOf={(entry) => entry.id}
      empty="None is recorded."
      columns={{ Date: (entry) => <span class="nowrap">{entry.on}</span>, What: describe }}
      actions={(entry) => mayEnter() && <Button onClick={() => remove(entry)}>Remove</Button>}
    />
  );
}

export function Outcomes(part: Part) {
  const entries = part.record.outcomes.map((each) => ({
    ...each,
    title: OUTCOMES[each.outcome],
    details: describeFollowUp(each),
  }));
  const add = mayEnter() && <Button onClick={() => askForOutcome(subjectOf(part))}>Record an outcome</Button>;
  return (
    <Section title="Outcomes" tools={add}>
      <Entries part={part} kind="outcomes" entries={entries} />
    </Section>
  );
}

export function Contacts(part: Part) {
  const entries = part.record.contacts.map((each) => ({ ...each, title: CONTACTS[each.kind] }));
  const add = mayEnter() && <Button onClick={() => askForContact(subjectOf(part))}>Record a contact</Button>;
  return (
    <Section title="Contacts and letters" tools={add}>
      <Entries part={part} kind="contacts" entries={entries} />
    </Section>
  );
}
