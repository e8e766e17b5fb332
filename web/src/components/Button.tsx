import type { ComponentProps, TargetedMouseEvent } from "preact";
import { useRef, useState } from "preact/hooks";
import { toastError } from "./toasts";

interface Props extends Omit<ComponentProps<"button">, "onClick"> {
  onClick: () => unknown;
  /** For a harmless button that is meant to be clicked in a row, such as "Next". */
  repeatable?: boolean;
}

/** Acts once: not again while its promise is open, and never on the second click of a double click. */
export function Button({ onClick, repeatable, ...attributes }: Props) {
  const running = useRef(false);
  const [busy, setBusy] = useState(false);

  async function click(event: TargetedMouseEvent<HTMLButtonElement>) {
    // By then another row's button may have moved under the pointer, and `detail` counts on across elements.
    if (!repeatable && (running.current || event.detail > 1)) return;
    running.current = true;
    setBusy(true);
    try {
      await onClick();
    } catch (error) {
      toastError(error);
    } finally {
      running.current = false;
      setBusy(false);
    }
  }

  return <button type="button" aria-busy={busy} onClick={click} {...attributes} />;
}
