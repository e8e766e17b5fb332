import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { Button } from "./Button";
import { Form } from "./Form";

export interface Question {
  title: string;
  body?: ComponentChildren;
  /** The label of the button that agrees. Without one, the dialog only informs. */
  confirm?: string;
  /** The label of the button that does not, where "Cancel" would mislead. */
  decline?: string;
  /** While this runs, and if it throws, the dialog stays open with all that was typed. */
  onConfirm?: (data: FormData) => unknown;
  /** A letter that agrees too. */
  confirmKey?: string;
  wide?: boolean;
}

interface Open extends Question {
  id: number;
  close: (confirmed: boolean) => void;
}

const open = signal<Open[]>([]);
/** Dialogs up to this id are out of sight, and keep what they hold. */
const suspendedUpTo = signal(0);
let count = 0;

/** Shows a modal dialog, and resolves to whether it was confirmed. */
export function ask(question: Question): Promise<boolean> {
  return new Promise((resolve) => {
    const id = ++count;
    function close(confirmed: boolean) {
      open.value = open.value.filter((other) => other.id !== id);
      resolve(confirmed);
    }
    open.value = [...open.value, { ...question, id, close }];
  });
}

export const hasOpenDialog = (): boolean => open.value.length > 0;

export function closeDialogs(): void {
  for (const dialog of open.value) dialog.close(false);
}

export function suspendDialogs(): void {
  suspendedUpTo.value = count;
}

export function resumeDialogs(): void {
  suspendedUpTo.value = 0;
}

function Dialog({ id, title, body, confirm, decline, onConfirm, confirmKey, wide, close }: Open) {
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const isSuspended = id <= suspendedUpTo.value;
  useLayoutEffect(() => {
    if (isSuspended) return;
    const dialog = element.current;
    dialog?.showModal();
    dialog?.scrollTo({ top: 0 });
    // Closing gives the focus back to where it was.
    return () => dialog?.close();
  }, [isSuspended]);

  async function agree(data: FormData) {
    await onConfirm?.(data);
    close(true);
  }

  function key(event: KeyboardEvent) {
    // A key that is still held from opening the dialog must not answer it.
    if (event.repeat && (event.key === "Enter" || event.key === " ")) event.preventDefault();
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key.toLowerCase() === confirmKey) element.current?.querySelector("form")?.requestSubmit();
  }

  return (
    <dialog
      ref={element}
      class={wide ? "wide" : ""}
      aria-labelledby={titleId}
      onClose={() => isSuspended || close(false)}
      onKeyDown={key}
      // The second click of the double click that opened it must not take the focus from its first field.
      onMouseDown={(event) => event.detail > 1 && event.target === element.current && event.preventDefault()}
    >
      <Form
        onSubmit={agree}
        submit={confirm}
        buttons={<Button onClick={() => close(false)}>{decline ?? (confirm ? "Cancel" : "Close")}</Button>}
      >
        <h2 id={titleId}>{title}</h2>
        {body}
      </Form>
    </dialog>
  );
}

export const Dialogs = () => open.value.map((dialog) => <Dialog key={dialog.id} {...dialog} />);
