import type { Options } from "./Form";

interface Props<Value extends string> {
  label: string;
  options: Options<Value>;
  value: Value;
  onChoose: (value: Value) => void;
}

/** A row of buttons that choose what a page shows. */
export function Choice<Value extends string>({ label, options, value, onChoose }: Props<Value>) {
  return (
    <fieldset class="row" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChoose(option)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}
