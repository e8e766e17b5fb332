import { api, call, type Schemas } from "../../../api/client";
import { useQuery } from "../../../api/query";
import { Button } from "../../../components/Button";
import { hrefOf } from "../../../shell/router";
import { hasRole } from "../../../shell/session";
import type { Reading } from "../reading";

type Namesake = Schemas["Namesake"];

function whoIs({ name, birth_date, sex, issuer }: Namesake["patient"]): string {
  return [name?.replaceAll("^", " "), birth_date && `born ${birth_date}`, sex, issuer].filter(Boolean).join(", ");
}

/** Earlier exams that may or may not be this patient's. */
export function Namesakes({ reading: { study } }: { reading: Reading }) {
  const { params } = study;
  const mayDecide = hasRole("reader", "coordinator");
  const load = async () => (mayDecide ? call(api.GET("/v1/studies/{study_id}/namesakes", { params })) : []);
  const query = useQuery(load, [study.state.value.status, study.result.not_compared.join()], { keepPrevious: true });

  async function answer(other_id: string, same_patient: boolean) {
    await study.conclude(same_patient ? "The same patient" : "Another patient", () =>
      call(api.POST("/v1/studies/{study_id}/namesakes", { params, body: { other_id, same_patient } })),
    );
    await query.reload();
  }

  return query.data?.map(({ id, patient, exam_date, differs_in, same_patient }) => (
    <div key={id} class="card">
      <p class={same_patient === null ? "warning" : "faint"}>
        <a href={hrefOf("study", id)}>The exam of {exam_date ?? "unknown date"}</a> may be this patient's, but differs
        in {differs_in.join(" and ")}: {whoIs(patient)}.
      </p>
      <div class="row">
        <Button aria-pressed={same_patient === true} onClick={() => answer(id, true)}>
          Same patient
        </Button>
        <Button aria-pressed={same_patient === false} onClick={() => answer(id, false)}>
          Another patient
        </Button>
      </div>
    </div>
  ));
}
