// Forms that are sent as a whole. The browser holds their values, so no redraw and no error can touch them.

import { type ComponentChildren, type ComponentProps, createContext, type TargetedSubmitEvent } from "preact";
import { useContext, useRef, useState } from "preact/hooks";
import { ApiError } from "../api/client";
import { messageOf, sentence } from "../words";
import { Field } from "./Field";

type Errors = Record<string, string>;
const WHOLE_FORM = "";
const FormErrors = createContext<Errors>({});

/** Thrown by `onSubmit` to show a message beside the control of that name. */
export class FieldError extends Error {
  constructor(
    readonly field: string,
    message: string,
  ) {
    super(message);
  }
}

/** The text of a form's control. */
export const textOf = (data: FormData, name: string): string => String(data.get(name) ?? "");

function controlsOf(form: HTMLFormElement) {
  return [...form.querySelectorAll<HTMLInputElement>(".field [name]")];
}

function errorsOf(error: unknown, form: HTMLFormElement): Errors {
  const named = error instanceof FieldError ? { [error.field]: error.message } : {};
  const fields = Object.entries(error instanceof ApiError ? (error.body.fields ?? {}) : named);
  const names = controlsOf(form).map((control) => control.name);
  if (!fields.length || fields.some(([name]) => !names.includes(name))) return { [WHOLE_FORM]: messageOf(error) };
  return Object.fromEntries(fields.map(([name, message]) => [name, sentence(message)]));
}

function invalidEntries(form: HTMLFormElement): Errors {
  const invalid = controlsOf(form).filter((control) => !control.validity.valid);
  return Object.fromEntries(invalid.map((control) => [control.name, control.validationMessage]));
}

interface FormProps {
  onSubmit: (data: FormData, form: HTMLFormElement) => unknown;
  /** The label of the button that sends it. */
  submit?: string;
  /** Further buttons, beside that one. */
  buttons?: ComponentChildren;
  children?: ComponentChildren;
}

export function Form({ onSubmit, submit, buttons, children }: FormProps) {
  const running = useRef(false);
  const [busy, setBusy] = useState(false);
  const [errors, setErrors] = useState<Errors>({});

  async function send(event: TargetedSubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    if (running.current) return;
    const form = event.currentTarget;
    let found = invalidEntries(form);
    running.current = true;
    setBusy(true);
    try {
      if (!Object.keys(found).length) await onSubmit(new FormData(form), form);
    } catch (error) {
      found = errorsOf(error, form);
    }
    running.current = false;
    setBusy(false);
    setErrors(found);
    controlsOf(form)
      .find((control) => control.name in found)
      ?.focus();
  }

  return (
    <form class="stack" noValidate onSubmit={send}>
      <FormErrors.Provider value={errors}>{children}</FormErrors.Provider>
      {errors[WHOLE_FORM] && (
        <p class="error" role="alert">
          {errors[WHOLE_FORM]}
        </p>
      )}
      <div class="row buttons">
        {submit && (
          <button
            type="submit"
            class="primary"
            aria-busy={busy}
            onClick={(event) => event.detail > 1 && event.preventDefault()}
          >
            {submit}
          </button>
        )}
        {buttons}
      </div>
    </form>
  );
}

interface Named {
  label: string;
  name: string;
  hint?: string;
}

export type Options<Value extends string = string> = readonly (readonly [value: Value, label: string])[];

function NamedField({ name, ...field }: Named & Pick<ComponentProps<typeof Field>, "children">) {
  return <Field {...field} error={useContext(FormErrors)[name]} />;
}

export function Input({ label, hint, ...attributes }: Named & ComponentProps<"input">) {
  return (
    <NamedField label={label} hint={hint} name={attributes.name}>
      {(wiring) => <input {...wiring} {...attributes} />}
    </NamedField>
  );
}

export function TextArea({ label, hint, ...attributes }: Named & ComponentProps<"textarea">) {
  return (
    <NamedField label={label} hint={hint} name={attributes.name}>
      {(wiring) => <textarea rows={3} {...wiring} {...attributes} />}
    </NamedField>
  );
}

export function Select({ options, initial, required, ...named }: Named & SelectProps) {
  const [value, setValue] = useState(initial ?? options[0]?.[0]);
  return (
    <NamedField {...named}>
      {(wiring) => (
        <select
          {...wiring}
          name={named.name}
          required={required}
          value={value}
          onChange={(event) => setValue(event.currentTarget.value)}
        >
          <OptionList options={options} />
        </select>
      )}
    </NamedField>
  );
}

interface SelectProps {
  options: Options;
  initial?: string;
  required?: boolean;
}

export function OptionList({ options }: { options: Options }) {
  return options.map(([value, label]) => (
    <option key={value} value={value}>
      {label}
    </option>
  ));
}

/** Several values of one name; read them with `data.getAll(name)`. */
export function Checkboxes({ label, name, options, initial = [] }: Named & { options: Options; initial?: string[] }) {
  const error = useContext(FormErrors)[name];
  return (
    <fieldset class="field">
      <legend>{label}</legend>
      <div class="row">
        {options.map(([value, text]) => (
          <label key={value} class="check">
            <input type="checkbox" name={name} value={value} defaultChecked={initial.includes(value)} /> {text}
          </label>
        ))}
      </div>
      {error && (
        <p class="error" role="alert">
          {error}
        </p>
      )}
    </fieldset>
  );
}
