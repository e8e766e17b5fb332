// The reader's word against the rules, for which a dialog asks.

import type { Schemas } from "../../../api/client";
import { Button } from "../../../components/Button";
import { ask } from "../../../components/dialogs";
import { Checkboxes, type Options, Select, TextArea, textOf } from "../../../components/Form";
import { change, changeNodule } from "../edits";
import type { Reading } from "../reading";
import type { Edit, Nodule } from "../study";

export type Choices = Schemas["ReadingChoices"];
type Overriding = Extract<Edit, { action: "override" }>;

export function askInfection(reading: Reading): Promise<boolean> {
  const { identities } = reading.study;
  const keyOf = (nodule: Nodule) => String(identities.keyOf(nodule));
  const options: Options = reading.nodules.map((n) => [keyOf(n), `${n.number}: ${n.mean_mm.toFixed(1)} mm, ${n.lobe}`]);
  const explained = reading.nodules.filter(({ flags }) => flags.includes("infection"));
  const body = (
    <>
      <p>Those that it explains are scored 0. Any other keeps its own category.</p>
      <Checkboxes
        label="The nodules that infection explains"
        name="nodules"
        options={options}
        initial={(explained.length ? explained : reading.nodules).map(keyOf)}
      />
    </>
  );
  const onConfirm = (data: FormData) =>
    change(reading, "Likely infection", () => {
      const nodules = data.getAll("nodules").flatMap((key) => identities.noduleOf(Number(key))?.number ?? []);
      return { action: "infection", nodules };
    });
  return ask({ title: "Likely infection", body, confirm: "Score as infection", onConfirm });
}

interface Props {
  reading: Reading;
  choices: Choices | undefined;
  /** Without one, it is the exam's. */
  nodule?: Nodule;
}

export function Override({ reading, choices, nodule }: Props) {
  const { study } = reading;
  const { override } = nodule ?? study.result;
  const { guideline } = study.state.value;
  const isCategory = guideline === "lung-rads" || Boolean(nodule);
  const actions = choices?.guidelines.find(({ name }) => name === guideline)?.actions ?? {};
  const options: Options = isCategory
    ? (choices?.categories ?? []).map((each) => [each, each])
    : Object.entries(actions);
  const subject = isCategory ? "category" : "next step";

  function send(what: string, fields: Omit<Overriding, "action">, key = nodule && study.identities.keyOf(nodule)) {
    if (!key) return change(reading, `The ${what}`, () => ({ ...fields, action: "override" }));
    return changeNodule(reading, key, what, ({ number }) => ({ ...fields, action: "override", nodule: number }));
  }

  function askOverride() {
    const key = nodule && study.identities.keyOf(nodule);
    const body = (
      <>
        <Select
          label={isCategory ? "Category" : "Next step"}
          name="to"
          required
          options={[["", "Choose"], ...options]}
        />
        <TextArea label="Reason" name="reason" required maxLength={1000} hint="It is printed in the impression." />
      </>
    );
    function onConfirm(data: FormData) {
      const to = textOf(data, "to");
      const fields = isCategory ? { category: to as Overriding["category"] } : { next_step: to };
      return send(`${subject} overridden`, { ...fields, reason: textOf(data, "reason") }, key);
    }
    const title = `Override the ${subject}${nodule ? ` of nodule ${nodule.number}` : ""}`;
    return ask({ title, body, confirm: "Override", onConfirm });
  }

  if (!study.mayEdit || !choices) return null;
  if (override) return <Button onClick={() => send("override taken back", {})}>Take the override back</Button>;
  return <Button onClick={askOverride}>Override{nodule ? "" : ` the ${subject}`}</Button>;
}
