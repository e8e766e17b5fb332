// The patient's facts and the referral, which a coordinator may enter too, and the risk that follows from them.

import { Fragment } from "preact";
import type { Options } from "../../../components/Form";
import { SavedNumber, SavedSelect, SavedText } from "../../../components/SavedFields";
import { words } from "../../../words";
import { FACTS, type Fact, parseFact, YES_NO } from "../../patient/facts";
import { change } from "../edits";
import type { Reading } from "../reading";
import type { Edit, Result } from "../study";

type Facts = Required<Result["patient"] & Result["referral"]>;
type Named<Value> = { [Name in keyof Facts]: Facts[Name] extends Value | null ? Name : never }[keyof Facts];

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
  const text = (label: string, name: Named<string>) => (
    <SavedText label={label} value={facts[name] ?? ""} onSave={(value) => save(label, name, value.trim() || null)} />
  );
  const choice = (label: string, name: keyof Facts, options: Options, parse: (value: string) => unknown) => (
    <SavedSelect
      label={label}
      value={String(facts[name] ?? "")}
      options={options}
      onSave={(value) => save(label, name, value ? parse(value) : null)}
    />
  );
  const yesNo = (label: string, name: Named<boolean>) => choice(label, name, YES_NO, JSON.parse);
  function control(fact: Fact) {
    const { label, name } = fact;
    if (fact.kind === "number") {
      const value = facts[name] as number | null;
      return (
        <SavedNumber label={label} value={value} limits={fact.limits} onSave={(typed) => save(label, name, typed)} />
      );
    }
    return "options" in fact && choice(label, name, fact.options, (value) => parseFact(fact, value));
  }
  const isDisabled = !reading.study.mayEnterHistory;
  return (
    <>
      <h2>History</h2>
      <fieldset class="fields" disabled={isDisabled} aria-label="Facts of the patient">
        {FACTS.filter(({ kind }) => kind !== "date").map(control)}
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
