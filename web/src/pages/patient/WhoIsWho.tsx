import type { ComponentChildren } from "preact";
import { joined, moment } from "../../amounts";
import { api, type Schemas } from "../../api/client";
import { Button } from "../../components/Button";
import { Section } from "../../components/Section";
import { Table } from "../../components/Table";
import { hrefOf } from "../../shell/router";
import { askToMerge, askToSplit } from "./deciding";
import { introduce, type Person } from "./people";
import { change, dateOf, type Exam, mayEnter, type Part, pathOf } from "./record";

type Decision = Schemas["DecisionEntry"];

const DECISIONS: Record<Decision["kind"], string> = {
  merge: "Merged with",
  agreement: "Joined, since the facts agree, with",
  distinct: "Told apart from",
  split: "Split from",
};

const PersonLink = ({ person }: { person: Person }) => <a href={hrefOf("patient", person.ref)}>{introduce(person)}</a>;

interface Question {
  key: string;
  text: ComponentChildren;
  answer: (isSame: boolean) => Promise<void>;
}

function aboutNamesake(part: Part, other: Schemas["OtherPatient"]): Question {
  const options = { params: { path: pathOf(part.record) }, body: { other_ref: other.ref } };
  const differences = other.differs_in.join(", ").replaceAll("_", " ");
  return {
    key: other.ref,
    text: (
      <>
        <PersonLink person={other} /> has the same ID{differences && `, but differs in ${differences}`}.
      </>
    ),
    answer: (isSame) =>
      change(part, api.POST(`/v1/patients/{patient_ref}/${isSame ? "merge" : "distinguish"}`, options)),
  };
}

function aboutLungs(part: Part, exam: Exam, other_id: string): Question {
  const params = { path: { study_id: exam.id } };
  const other = part.record.exams.find(({ id }) => id === other_id);
  return {
    key: exam.id,
    text: (
      <>
        The lungs of <a href={hrefOf("study", exam.id)}>{dateOf(exam)}</a> do not look like those of {dateOf(other)}.
      </>
    ),
    answer: (same_patient) =>
      change(part, api.POST("/v1/studies/{study_id}/namesakes", { params, body: { other_id, same_patient } })),
  };
}

/** What a person must decide before the exams are compared. */
export function Questions(part: Part) {
  const { namesakes, exams } = part.record;
  const questions = [
    ...namesakes.filter((other) => !other.decided).map((other) => aboutNamesake(part, other)),
    ...exams.flatMap((exam) => (exam.unlike_id ? [aboutLungs(part, exam, exam.unlike_id)] : [])),
  ];
  if (!questions.length) return null;
  return (
    <Section title="Is this the same patient?" alarming>
      <Table
        class="history"
        rows={questions}
        keyOf={({ key }) => key}
        columns={{ Question: ({ text }) => text }}
        actions={({ answer }) =>
          mayEnter() && (
            <>
              <Button onClick={() => answer(true)}>Same patient</Button>
              <Button onClick={() => answer(false)}>Another patient</Button>
            </>
          )
        }
      />
    </Section>
  );
}

function describe({ kind, other, actor, undone_by }: Decision) {
  return (
    <>
      {DECISIONS[kind]} <PersonLink person={other} /> {undone_by && <span class="tag">undone</span>}
      <div class="faint">{joined(kind !== "agreement" && `By ${actor}`, undone_by && `undone by ${undone_by}`)}</div>
    </>
  );
}

export function WhoIsWho(part: Part) {
  const { record } = part;

  function undo(decision: Decision) {
    const params = { path: { ...pathOf(record), decision_id: decision.id } };
    return change(part, api.POST("/v1/patients/{patient_ref}/decisions/{decision_id}/undo", { params }));
  }

  const tools = mayEnter() && (
    <>
      <Button onClick={() => askToMerge(part)}>Merge with another</Button>
      {record.exams.length > 1 && <Button onClick={() => askToSplit(part)}>Split off exams</Button>}
    </>
  );
  return (
    <Section title="Who is who" tools={tools}>
      <Table
        class="history"
        rows={record.decisions.toReversed()}
        keyOf={(decision) => decision.id}
        empty="This record has never been merged or split."
        columns={{ Date: (decision) => <span class="nowrap">{moment(decision.at)}</span>, What: describe }}
        actions={(decision) =>
          mayEnter() && !decision.undone_by && <Button onClick={() => undo(decision)}>Undo</Button>
        }
      />
    </Section>
  );
}
