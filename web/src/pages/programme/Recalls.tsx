import type { ComponentChildren } from "preact";
import { fromToday, joined } from "../../amounts";
import { api, type Schemas } from "../../api/client";
import { saved } from "../../api/saved";
import { Button } from "../../components/Button";
import { Table } from "../../components/Table";
import { toast } from "../../components/toasts";
import { Verdict } from "../../components/Verdict";
import { nameOf, Who } from "../../components/Who";
import { hrefOf } from "../../shell/router";
import { hasRole } from "../../shell/session";
import { OUTCOMES } from "../patient/entries";
import { askForContact, askForOutcome, type Subject } from "../patient/recording";
import type { RecallList } from "./lists";

type Recall = Schemas["Recall"];

export function AcknowledgeButton({ recall, reload }: { recall: Recall; reload: () => Promise<void> }) {
  async function acknowledge() {
    await saved(api.POST("/v1/studies/{study_id}/acknowledge", { params: { path: { study_id: recall.id } } }));
    toast(`You have taken charge of the result of ${nameOf(recall)}.`);
    await reload();
  }
  return (
    <Button class="primary" onClick={acknowledge}>
      Acknowledge
    </Button>
  );
}

export function LetterLink({ studyId }: { studyId: string }) {
  return (
    <a href={`/v1/studies/${studyId}/letter.html`} target="_blank" rel="noopener">
      Letter
    </a>
  );
}

function Due({ recall: { due_date, optional } }: { recall: Recall }) {
  if (!due_date) return null;
  return (
    <>
      <span class="nowrap">{due_date}</span>
      <div class="faint">{joined(fromToday(due_date), optional && "optional")}</div>
    </>
  );
}

function notesOf({ outcome, outcome_date, acknowledged_by, last_contact }: Recall): ComponentChildren {
  const lines = [
    outcome && `${OUTCOMES[outcome]}, ${outcome_date}`,
    !outcome && acknowledged_by && `Acknowledged by ${acknowledged_by}`,
    last_contact && `Last contact ${last_contact}`,
  ];
  return lines.map((line) => line && <div key={line}>{line}</div>);
}

interface Props {
  list: RecallList["name"];
  recalls: Recall[];
  reload: () => Promise<void>;
}

export function Recalls({ list, recalls, reload }: Props) {
  function actions(recall: Recall) {
    const exams = [[recall.id, recall.exam_date ?? "Unknown date"]] as const;
    const subject: Subject = { ref: recall.patient_ref, name: nameOf(recall), exams, onSaved: reload };
    const mayAct = hasRole("reader", "coordinator");
    return (
      <>
        {mayAct && list === "urgent" && <AcknowledgeButton recall={recall} reload={reload} />}
        {mayAct && <Button onClick={() => askForContact(subject)}>Contact</Button>}
        {mayAct && <Button onClick={() => askForOutcome(subject)}>Outcome</Button>}
        <LetterLink studyId={recall.id} />
      </>
    );
  }

  const hrefOfPatient = (recall: Recall) => hrefOf("patient", recall.patient_ref);
  return (
    <Table
      class="recalls"
      rows={recalls}
      keyOf={(recall) => recall.id}
      hrefOf={hrefOfPatient}
      actions={actions}
      columns={{
        Result: (recall) => <Verdict {...recall} />,
        Patient: (recall) => <Who who={recall} href={hrefOfPatient(recall)} />,
        Exam: (recall) => <a href={hrefOf("study", recall.id)}>{recall.exam_date ?? "No date"}</a>,
        Due: (recall) => list !== "closed" && <Due recall={recall} />,
        "So far": notesOf,
      }}
    />
  );
}
