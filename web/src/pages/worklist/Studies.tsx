import { moment } from "../../amounts";
import { api, call, type Schemas } from "../../api/client";
import { Button } from "../../components/Button";
import { Table } from "../../components/Table";
import { toast } from "../../components/toasts";
import { Verdict } from "../../components/Verdict";
import { nameOf, Who } from "../../components/Who";
import { hrefOf } from "../../shell/router";
import { sentence, words } from "../../words";

type Study = Schemas["Listed"];

export const statusOf = ({ status, stage }: Study): string =>
  status === "running" ? `Running: ${stage}` : words(status);
export const hrefOfStudy = (study: Study) => (study.category ? hrefOf("study", study.id) : undefined);
const isTroubled = (study: Study) => ["refused", "failed", "cancelled"].includes(study.status);

export function Finding({ study }: { study: Study }) {
  const count = study.status === "draft" ? study.caution_count : 0;
  const cautions = count ? [count === 1 ? "1 caution" : `${count} cautions`] : [];
  const tags = study.superseded_by ? ["replaced"] : study.reference ? ["prior only"] : [...study.alerts, ...cautions];
  return (
    <>
      {study.reason ? <span class="warning">{sentence(study.reason)}</span> : study.summary}{" "}
      {tags.map((tag) => (
        <span key={tag} class="tag">
          {tag}
        </span>
      ))}
    </>
  );
}

interface Props {
  studies: Study[];
  empty: string;
  mayDismiss: boolean;
  reload: () => Promise<void>;
}

export function Studies({ studies, empty, mayDismiss, reload }: Props) {
  function actions(study: Study) {
    function button(label: string, action: "urgent" | "retry" | "dismiss", done: string) {
      async function act() {
        await call(api.POST(`/v1/studies/{study_id}/${action}`, { params: { path: { study_id: study.id } } }));
        toast(`${nameOf(study)}: ${done}.`);
        await reload();
      }
      return <Button onClick={act}>{label}</Button>;
    }
    const mayRetry = ["failed", "cancelled"].includes(study.status) && !study.superseded_by;
    return (
      <>
        {study.status === "queued" && button("Urgent", "urgent", "goes ahead of the others")}
        {mayRetry && button("Retry", "retry", "is tried again")}
        {isTroubled(study) && mayDismiss && button("Dismiss", "dismiss", "moved to Done")}
        {study.patient_ref && <a href={hrefOf("patient", study.patient_ref)}>Record</a>}
      </>
    );
  }

  return (
    <Table
      rows={studies}
      keyOf={(study) => study.id}
      hrefOf={hrefOfStudy}
      empty={empty}
      actions={actions}
      columns={{
        Result: (study) => <Verdict {...study} />,
        // The file's name matters where the study could not be read.
        Patient: (study) => (
          <Who
            who={study.category && study.patient_id ? { ...study, file_name: null } : study}
            href={hrefOfStudy(study)}
          />
        ),
        Finding: (study) => <Finding study={study} />,
        Exam: (study) => study.exam_date && <span class="nowrap">{study.exam_date}</span>,
        Status: statusOf,
        Received: (study) => <span class="faint nowrap">{moment(study.created_at)}</span>,
      }}
    />
  );
}
