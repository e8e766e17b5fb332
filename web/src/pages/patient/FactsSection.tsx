import { joined, moment, today } from "../../amounts";
import { api, type Schemas } from "../../api/client";
import { Button } from "../../components/Button";
import { ask } from "../../components/dialogs";
import { Input, Select } from "../../components/Form";
import { Section } from "../../components/Section";
import { changedFacts, describeFact, FACTS, type Fact, type Facts, textOfFact } from "./facts";
import { nameOfPerson } from "./people";
import { change, mayEnter, type Part, pathOf } from "./record";

function Control({ fact, facts }: { fact: Fact; facts: Facts }) {
  const { name, label } = fact;
  const text = textOfFact(fact, facts);
  if (fact.kind === "date")
    return <Input name={name} label={label} type="date" min="1900-01-01" max={today()} defaultValue={text} />;
  if (fact.kind === "number")
    return <Input name={name} label={label} inputMode="decimal" autocomplete="off" defaultValue={text} />;
  return <Select name={name} label={label} options={fact.options} initial={text} />;
}

function askForFacts(part: Part) {
  const { record } = part;
  const body = (
    <>
      <div class="entries">
        {FACTS.map((fact) => (
          <Control key={fact.name} fact={fact} facts={record.facts} />
        ))}
      </div>
      <p class="faint">Unsigned drafts and the registry follow. A signed report stays as it is.</p>
    </>
  );
  function save(data: FormData) {
    const options = { params: { path: pathOf(record) }, body: changedFacts(data, record.facts) };
    return change(part, api.POST("/v1/patients/{patient_ref}/facts", options));
  }
  return ask({ title: `Facts of ${nameOfPerson(record)}`, body, confirm: "Save", onConfirm: save, wide: true });
}

function Entry({ source, fields, facts, used, actor, at }: Schemas["FactEntry"]) {
  const given = FACTS.filter(({ name }) => fields.includes(name));
  return (
    <li>
      {given.map((fact) => `${fact.label}: ${describeFact(fact, facts)}`).join("; ")}
      <div class="faint">
        {joined(
          `${source === "import" ? "Imported" : "Entered"} by ${actor}`,
          at && moment(at),
          !used && "not used: it does not fit this patient",
        )}
      </div>
    </li>
  );
}

export function FactsSection(part: Part) {
  const { facts, fact_entries } = part.record;
  return (
    <Section title="Facts" tools={mayEnter() && <Button onClick={() => askForFacts(part)}>Change the facts</Button>}>
      <dl class="facts">
        {FACTS.map((fact) => (
          <div key={fact.name}>
            <dt>{fact.label}</dt>
            <dd class={textOfFact(fact, facts) ? "" : "faint"}>{describeFact(fact, facts)}</dd>
          </div>
        ))}
      </dl>
      {fact_entries.length > 0 && (
        <details>
          <summary>Who entered what</summary>
          <ul class="bullets">
            {fact_entries.toReversed().map((entry) => (
              <Entry key={entry.id} {...entry} />
            ))}
          </ul>
        </details>
      )}
    </Section>
  );
}
