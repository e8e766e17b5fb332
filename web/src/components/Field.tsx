import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";

export interface Wiring {
  id: string;
  "aria-invalid": boolean;
  "aria-describedby": string | undefined;
}

interface Props {
  label: string;
  hint?: string;
  error?: string;
  /** Offered beside the error. */
  remedies?: ComponentChildren;
  children: (wiring: Wiring) => ComponentChildren;
}

/** A control with its label above, and its hint or error beneath. */
export function Field({ label, hint, error, remedies, children }: Props) {
  const id = useId();
  const noteId = `${id}-note`;
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, "aria-invalid": Boolean(error), "aria-describedby": error || hint ? noteId : undefined })}
      {error ? (
        <p id={noteId} class="error" role="alert">
          {error} {remedies}
        </p>
      ) : (
        hint && <p id={noteId}>{hint}</p>
      )}
    </div>
  );
}
