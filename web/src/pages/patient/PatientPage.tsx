import "./patient.css";
import { api, call, type Schemas } from "../../api/client";
import { useQuery } from "../../api/query";
import { Button } from "../../components/Button";
import { Loaded } from "../../components/Loaded";
import { Heading } from "../../components/Section";
import { useStill } from "../../components/still";
import { Verdict } from "../../components/Verdict";
import { usePlace } from "../../shell/place";
import { hasRole } from "../../shell/session";
import { AcknowledgeButton } from "../programme/Recalls";
import { askToErase, showViews } from "./administration";
import { Exams } from "./Exams";
import { FactsSection } from "./FactsSection";
import { Contacts, Outcomes } from "./History";
import { Nodules } from "./Nodules";
import { describePerson, nameOfPerson } from "./people";
import { mayEnter, type Part } from "./record";
import { standingOf } from "./standing";
import { Questions, WhoIsWho } from "./WhoIsWho";

function Standing({ recall, reload }: { recall: Schemas["Recall"]; reload: Part["reload"] }) {
  const { text, isPressing } = standingOf(recall);
  return (
    <div class="row">
      <Verdict {...recall} />
      <b class={isPressing ? "warning" : ""}>{text}</b>
      {recall.state === "urgent" && mayEnter() && <AcknowledgeButton recall={recall} reload={reload} />}
    </div>
  );
}

function Patient(part: Part) {
  const { record, reload } = part;
  return (
    <>
      <div>
        <Heading title={nameOfPerson(record)}>
          {hasRole("administrator") && (
            <>
              <Button onClick={() => showViews(record)}>Who viewed this</Button>
              <Button onClick={() => askToErase(record)}>Erase</Button>
            </>
          )}
        </Heading>
        <p>{describePerson(record)}</p>
      </div>
      <Questions {...part} />
      <section class="card stack" aria-label="What comes next">
        {record.recalls.map((recall) => (
          <Standing key={recall.id} recall={recall} reload={reload} />
        ))}
        {!record.recalls.length && <span class="faint">No report is signed yet, so nothing is due.</span>}
      </section>
      <Exams {...part} />
      <Nodules {...part} />
      <div class="columns">
        <Outcomes {...part} />
        <Contacts {...part} />
        <FactsSection {...part} />
        <WhoIsWho {...part} />
      </div>
    </>
  );
}

export function PatientPage({ id }: { id: string }) {
  const load = () => call(api.GET("/v1/patients/{patient_ref}", { params: { path: { patient_ref: id } } }));
  const query = useStill(useQuery(load, [id], { everyMs: 10_000 }));
  usePlace(Boolean(query.data));
  return (
    <div class="sheet patient">
      {!query.data && <h1 class="unseen">Patient</h1>}
      <Loaded query={query}>{(record) => <Patient record={record} reload={query.reload} />}</Loaded>
    </div>
  );
}
