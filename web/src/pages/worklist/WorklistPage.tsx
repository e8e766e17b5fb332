import { api, call } from "../../api/client";
import { useQuery } from "../../api/query";
import { Badge } from "../../components/Badge";
import { Loaded } from "../../components/Loaded";
import { hrefOf } from "../../shell/router";

export function WorklistPage() {
  const worklist = useQuery(() => call(api.POST("/v1/worklist", { body: {} })), [], { everyMs: 3000 });
  return (
    <div class="sheet">
      <h1>Worklist</h1>
      <Loaded query={worklist}>
        {({ studies }) => (
          <ul>
            {studies.map((study) => (
              <li key={study.id}>
                <Badge category={study.category} />{" "}
                <a href={hrefOf("study", study.id)}>{study.patient_name ?? study.patient_id ?? "No name"}</a>{" "}
                {study.summary ?? study.reason}
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </div>
  );
}
