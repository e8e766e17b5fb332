import { Button } from "../../components/Button";
import { ask } from "../../components/dialogs";
import { Section } from "../../components/Section";
import { Table } from "../../components/Table";
import { Verdict } from "../../components/Verdict";
import { hrefOf } from "../../shell/router";
import { StudyDeliveries } from "../operations/Deliveries";
import { LetterLink } from "../programme/Recalls";
import { Finding, hrefOfStudy, statusOf } from "../worklist/Studies";
import { dateOf, type Exam, type Part } from "./record";

function showDeliveries(exam: Exam) {
  const body = <StudyDeliveries studyId={exam.id} />;
  return ask({ title: `Deliveries of the exam of ${dateOf(exam)}`, body, wide: true });
}

function actions(exam: Exam) {
  return (
    <>
      {exam.category && (
        <a href={`/v1/studies/${exam.id}/report.pdf`} target="_blank" rel="noopener">
          {exam.status === "signed" ? "Report" : "Draft"}
        </a>
      )}
      {exam.signed_by && <LetterLink studyId={exam.id} />}
      <Button class="link" onClick={() => showDeliveries(exam)}>
        Deliveries
      </Button>
    </>
  );
}

function signatureOf(exam: Exam): string {
  if (!exam.signed_by) return statusOf(exam);
  return `Signed by ${exam.signed_by}${exam.status === "signed" ? "" : ", being amended"}`;
}

export function Exams({ record }: Part) {
  return (
    <Section title="Exams">
      <Table
        rows={record.exams}
        keyOf={(exam) => exam.id}
        hrefOf={hrefOfStudy}
        actions={actions}
        empty="There is none."
        columns={{
          Result: (exam) => <Verdict {...exam} />,
          Exam: (exam) => (
            <span class="nowrap">
              {exam.category ? <a href={hrefOf("study", exam.id)}>{dateOf(exam)}</a> : dateOf(exam)}
            </span>
          ),
          Accession: (exam) => exam.accession_number,
          Finding: (exam) => <Finding study={exam} />,
          Status: signatureOf,
        }}
      />
    </Section>
  );
}
