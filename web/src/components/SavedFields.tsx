// Fields that save by themselves. Give each a `key` of what it belongs to, so that an entry cannot reach another.
// `onSave` must resolve only once `value` is the saved one.

import type { TargetedKeyboardEvent } from "preact";
import { type Limits, parseNumber } from "../words";
import { Button } from "./Button";
import { Field } from "./Field";
import { OptionList, type Options } from "./Form";
import { type Entry, useEntry } from "./saving";

interface Props<Value> {
  label: string;
  value: Value;
  onSave: (value: Value) => Promise<unknown>;
  disabled?: boolean;
}

function Remedies<Value>({ entry }: { entry: Entry<Value> }) {
  return (
    <>
      <Button class="link" onClick={() => entry.commit()}>
        Try again
      </Button>{" "}
      <Button class="link" onClick={() => entry.discard()}>
        Discard
      </Button>
    </>
  );
}

/** Saves on Enter and on leaving. Escape takes the entry back. */
export function SavedText({ label, value, onSave, disabled, numeric }: Props<string> & { numeric?: boolean }) {
  const entry = useEntry(label, onSave);

  function key(event: TargetedKeyboardEvent<HTMLInputElement>) {
    if (event.key === "Escape") entry.discard();
    if (event.key === "Escape" || event.key === "Enter") event.currentTarget.blur();
  }

  return (
    <Field label={label} error={entry.error.value} remedies={<Remedies entry={entry} />}>
      {(wiring) => (
        <input
          {...wiring}
          autocomplete="off"
          inputMode={numeric ? "decimal" : "text"}
          disabled={disabled}
          value={entry.draft.value?.value ?? entry.held.value ?? value}
          onFocus={(event) => {
            // Held from here on, so that an answer which arrives now cannot move the caret or end the selection.
            entry.held.value = event.currentTarget.value;
            if (numeric) event.currentTarget.select();
          }}
          onInput={(event) => entry.enter(event.currentTarget.value)}
          onBlur={() => {
            entry.held.value = undefined;
            if (entry.draft.value?.value === value && entry.error.value) entry.discard();
            entry.commit();
          }}
          onKeyDown={key}
        />
      )}
    </Field>
  );
}

export function SavedNumber({ value, onSave, limits, digits, ...field }: Props<number | null> & NumberProps) {
  const text = value === null ? "" : digits === undefined ? String(value) : value.toFixed(digits);
  return <SavedText {...field} numeric value={text} onSave={async (typed) => onSave(parseNumber(typed, limits))} />;
}

interface NumberProps {
  limits: Limits;
  digits?: number;
}

const OPENING_KEYS = ["Tab", "Enter", " ", "Escape"];

/** Only a choice from the open list saves: on the closed one, no letter, arrow or wheel changes anything. */
export function SavedSelect<Value extends string>(props: Props<Value> & { options: Options<Value> }) {
  const { label, value, onSave, disabled, options } = props;
  const entry = useEntry(label, onSave);

  function key(event: TargetedKeyboardEvent<HTMLSelectElement>) {
    const isOpen = CSS.supports("selector(:open)") && event.currentTarget.matches(":open");
    if (isOpen || event.altKey || event.ctrlKey || event.metaKey || OPENING_KEYS.includes(event.key)) return;
    event.preventDefault();
  }

  return (
    <Field label={label} error={entry.error.value} remedies={<Remedies entry={entry} />}>
      {(wiring) => (
        <select
          {...wiring}
          disabled={disabled}
          value={entry.draft.value?.value ?? value}
          onKeyDown={key}
          onChange={(event) => {
            entry.enter(event.currentTarget.value as Value);
            entry.commit();
          }}
        >
          <OptionList options={options} />
        </select>
      )}
    </Field>
  );
}

export function SavedCheck({ label, value, onSave, disabled }: Props<boolean>) {
  const entry = useEntry(label, onSave);
  return (
    <div>
      <label class="check">
        <input
          type="checkbox"
          disabled={disabled}
          checked={entry.draft.value?.value ?? value}
          onChange={(event) => {
            entry.enter(event.currentTarget.checked);
            entry.commit();
          }}
        />{" "}
        {label}
      </label>
      {entry.error.value && (
        <p class="error" role="alert">
          {entry.error.value} <Remedies entry={entry} />
        </p>
      )}
    </div>
  );
}
