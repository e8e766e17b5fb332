// The patient's facts and the referral, which a coordinator may enter too, and the risk that follows from them.

import { Fragment } from "preact";
import type { Options } from "../../../components/Form";
import { SavedNumber, SavedSelect, SavedText } from "../../../components/SavedFields";
import { type Limits, words } from "../../../words";
import { change } from "../edits";
import type { Reading } from "../reading";
import type { Edit, Result } from "../study";

type Facts = Required<Result["patient"] & Result["referral"]>;
type Named<Value> = { [Name in keyof Facts]: Facts[Name] extends Value | null ? Name : never }[keyof Facts];

const UNKNOWN = ["", "Unknown"] as const;
const YES_NO: Options = [UNKNOWN, ["true", "Yes"], ["false", "No"]];
const SEXES: Options = [UNKNOWN, ["F", "Female"], ["M", "Male"]];
const SMOKING: Options = [UNKNOWN, ["current", "Current"], ["former", "Former"], ["never", "Never"]];

function Risk({ reading }: { reading: Reading }) {
  const { study } = reading;
  const weight = (factor: number) => Math.abs(Math.log(factor));
  const drivers = Object.entries(study.result.risk?.drivers ?? {}).sort((a, b) => weight(b[1]) - weight(a[1]));
  return (
    <>
      <h2>Risk</h2>
      <p>{study.state.value.report.risks.join(" ")}</p>
      <dl>
        {drivers.map(([name, factor]) => (
          <Fragment key={name}>
            <dt>{words(name)}</dt>
            <dd>
              {factor > 1 ? "raises" : "lowers"} the ANN's risk: × {factor.toPrecision(2)}
            </dd>
          </Fragment>
        ))}
      </dl>
    </>
  );
}

export function History({ reading }: { reading: Reading }) {
  const { patient, referral } = reading.study.result;
  const facts = { ...patient, ...referral } as Facts;
  const save = (label: string, name: keyof Facts, value: unknown) =>
    change(reading, `${label} ${value === null ? "cleared" : "entered"}`, () => {
      return { action: name in referral ? "referral" : "history", [name]: value } as Edit;
    });
  const number = (label: string, name: Named<number>, limits: Limits) => (
    <SavedNumber label={label} value={facts[name]} limits={limits} onSave={(value) => save(label, name, value)} />
  );
  const text = (label: string, name: Named<string>) => (
    <SavedText label={label} value={facts[name] ?? ""} onSave={(value) => save(label, name, value.trim() || null)} />
  );
  const choice = (label: string, name: keyof Facts, options: Options, parse: (value: string) => unknown = String) => (
    <SavedSelect
      label={label}
      value={String(facts[name] ?? "")}
      options={options}
      onSave={(value) => save(label, name, value ? parse(value) : null)}
    />
  );
  const yesNo = (label: string, name: Named<boolean>) => choice(label, name, YES_NO, JSON.parse);
  const isDisabled = !reading.study.mayEnterHistory;
  return (
    <>
      <h2>History</h2>
      <fieldset class="fields" disabled={isDisabled} aria-label="Facts of the patient">
        {number("Age", "age", { min: 1, max: 120, whole: true })}
        {choice("Sex", "sex", SEXES)}
        {yesNo("Family history", "family_history")}
        {choice("Smoking", "smoking", SMOKING)}
        {number("Pack-years", "pack_years", { min: 0, max: 400 })}
        {number("Years since quitting", "years_quit", { min: 0, max: 100 })}
        {yesNo("Known emphysema", "emphysema")}
        {yesNo("Earlier lung cancer", "prior_lung_cancer")}
        {yesNo("Other cancer", "known_cancer")}
        {yesNo("Immunosuppressed", "immunosuppressed")}
        {yesNo("High risk, clinically", "high_risk")}
        {number("Height, cm", "height_cm", { min: 50, max: 275 })}
        {number("Weight, kg", "weight_kg", { min: 15, max: 650 })}
      </fieldset>
      <Risk reading={reading} />
      <h2>Referral</h2>
      <fieldset disabled={isDisabled} aria-label="Facts of the referral">
        {text("Indication", "indication")}
        <div class="fields">
          {yesNo("Screening", "screening")}
          {yesNo("First screen", "baseline_screen")}
          {yesNo("Symptoms", "symptoms")}
          {yesNo("Shared decision", "shared_decision")}
          {yesNo("Advised to quit", "cessation_advised")}
          {text("Ordered by", "ordering_practitioner")}
          {text("Their NPI", "ordering_npi")}
        </div>
      </fieldset>
    </>
  );
}
