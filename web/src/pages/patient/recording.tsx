// Entering an outcome or a contact, from the patient's page or from a recall list. Nothing is sent before Save.

import { useState } from "preact/hooks";
import { today } from "../../amounts";
import { api, type Schemas } from "../../api/client";
import { saved } from "../../api/saved";
import { ask } from "../../components/dialogs";
import { Input, type Options, Select, TextArea } from "../../components/Form";
import { toast } from "../../components/toasts";
import { CONTACTS, METHODS, OUTCOMES, optionsOf, PROCEDURES, STAGE_KINDS } from "./entries";

export interface Subject {
  ref: string;
  name: string;
  /** The exams that an entry may follow, as study id and label. The first is offered. */
  exams: Options;
  onSaved: () => Promise<unknown>;
}

const codes = (listed: string) => optionsOf(Object.fromEntries(listed.split(" ").map((code) => [code, code])));
const STAGES = codes("occult 0 I IA IA1 IA2 IA3 IB II IIA IIB III IIIA IIIB IIIC IV IVA IVB");
const TUMOURS = codes("TX T0 Tis T1 T1mi T1a T1b T1c T2 T2a T2b T3 T4");
const NODES = codes("NX N0 N1 N2 N2a N2b N3");
const METASTASES = codes("MX M0 M1 M1a M1b M1c M1c1 M1c2");
const EDITIONS = codes("7 8 9");
const CANCERS: string[] = ["lung_cancer", "other_cancer"] satisfies Schemas["OutcomeKind"][];

/** The controls are named as the API's fields. */
function filledIn<Body>(data: FormData): Body {
  return Object.fromEntries([...data].filter(([, value]) => String(value).trim())) as Body;
}

function WhenFields({ exams }: { exams: Options }) {
  return (
    <>
      <Input label="Date" name="on" type="date" required min="1990-01-01" max={today()} defaultValue={today()} />
      <Select label="After the exam of" name="study_id" options={[...exams, ["", "None in particular"]]} />
    </>
  );
}

function OutcomeFields({ exams }: { exams: Options }) {
  const [outcome, setOutcome] = useState("");
  return (
    <>
      <div class="entries">
        <div onChange={(event) => setOutcome((event.target as HTMLSelectElement).value)}>
          <Select label="Outcome" name="outcome" required options={optionsOf(OUTCOMES, "Choose…")} />
        </div>
        <WhenFields exams={exams} />
        <Select label="Procedure" name="procedure" options={optionsOf(PROCEDURES)} />
        <Select label="Tissue taken" name="method" options={optionsOf(METHODS)} />
        <Input label="Site of the tissue" name="site" maxLength={200} autocomplete="off" />
        <Input label="Tissue diagnosis" name="tissue_diagnosis" maxLength={200} autocomplete="off" />
        <Input label="Histology" name="histology" maxLength={200} autocomplete="off" />
      </div>
      <fieldset class="entries staging" aria-label="Staging" disabled={!CANCERS.includes(outcome)}>
        <Select label="Staged as" name="stage_kind" options={optionsOf(STAGE_KINDS)} />
        <Select label="Stage" name="stage" options={STAGES} />
        <Select label="T" name="t" options={TUMOURS} />
        <Select label="N" name="n" options={NODES} />
        <Select label="M" name="m" options={METASTASES} />
        <Select label="AJCC edition" name="ajcc_edition" options={EDITIONS} />
      </fieldset>
      <TextArea label="Note" name="note" rows={2} maxLength={2000} />
    </>
  );
}

export function askForOutcome({ ref, name, exams, onSaved }: Subject) {
  async function save(data: FormData) {
    const body = filledIn<Schemas["NewOutcome"]>(data);
    body.ajcc_edition &&= Number(body.ajcc_edition);
    await saved(api.POST("/v1/patients/{patient_ref}/outcomes", { params: { path: { patient_ref: ref } }, body }));
    toast(`Saved for ${name}: ${OUTCOMES[body.outcome]}.`);
    await onSaved();
  }
  const body = <OutcomeFields exams={exams} />;
  return ask({ title: `Outcome for ${name}`, body, confirm: "Save", onConfirm: save, wide: true });
}

export function askForContact({ ref, name, exams, onSaved }: Subject) {
  async function save(data: FormData) {
    const body = filledIn<Schemas["NewContact"]>(data);
    await saved(api.POST("/v1/patients/{patient_ref}/contacts", { params: { path: { patient_ref: ref } }, body }));
    toast(`Saved for ${name}: ${CONTACTS[body.kind]}.`);
    await onSaved();
  }
  const body = (
    <>
      <Select label="Kind" name="kind" required options={optionsOf(CONTACTS, "Choose…")} />
      <div class="entries">
        <WhenFields exams={exams} />
      </div>
      <TextArea label="Note" name="note" maxLength={2000} />
    </>
  );
  return ask({ title: `Contact with ${name}`, body, confirm: "Save", onConfirm: save });
}
