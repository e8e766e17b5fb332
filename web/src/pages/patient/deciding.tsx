// The dialogs that merge two patients, and that split one.

import { useState } from "preact/hooks";
import { joined } from "../../amounts";
import { api } from "../../api/client";
import { useQuery } from "../../api/query";
import { ask } from "../../components/dialogs";
import { Checkboxes, FieldError, textOf } from "../../components/Form";
import { Loaded } from "../../components/Loaded";
import { SearchBox } from "../../components/SearchBox";
import { introduce, searchPatients } from "./people";
import { change, dateOf, type Part, pathOf } from "./record";

function PatientPicker({ except }: { except: string }) {
  const [search, setSearch] = useState("");
  const load = async () => (await searchPatients(search)).filter((person) => person.ref !== except);
  return (
    <>
      <SearchBox initial="" placeholder="The other record's name or ID" onSearch={setSearch} />
      <Loaded query={useQuery(load, [search])}>
        {(people) => (
          <fieldset class="stack" aria-label="Patients found">
            {people.map((person) => (
              <label key={person.ref} class="check">
                <input type="radio" name="other_ref" value={person.ref} /> {introduce(person)}
              </label>
            ))}
            {search && !people.length && <p class="faint">No other patient matches.</p>}
          </fieldset>
        )}
      </Loaded>
    </>
  );
}

export function askToMerge(part: Part) {
  const { record } = part;
  function merge(data: FormData) {
    const body = { other_ref: textOf(data, "other_ref") };
    if (!body.other_ref) throw new Error("choose the other record");
    return change(part, api.POST("/v1/patients/{patient_ref}/merge", { params: { path: pathOf(record) }, body }));
  }
  const body = (
    <>
      <p>
        Which other record is of <b>{introduce(record)}</b>? Their exams, facts and outcomes become one patient's. It
        can be undone.
      </p>
      <PatientPicker except={record.ref} />
    </>
  );
  return ask({ title: "Merge two records", body, confirm: "Merge", onConfirm: merge });
}

export function askToSplit(part: Part) {
  const { record } = part;
  function split(data: FormData) {
    const body = { study_ids: data.getAll("study_ids").map(String) };
    if (!body.study_ids.length) throw new FieldError("study_ids", "choose at least one");
    return change(part, api.POST("/v1/patients/{patient_ref}/split", { params: { path: pathOf(record) }, body }));
  }
  const options = record.exams.map((exam) => [exam.id, joined(dateOf(exam), exam.accession_number)] as const);
  const body = (
    <>
      <Checkboxes label="The exams that are another person's" name="study_ids" options={options} />
      <p>They become a patient of their own, with all that was entered on them. It can be undone.</p>
    </>
  );
  return ask({ title: "Split off exams", body, confirm: "Split", onConfirm: split });
}
