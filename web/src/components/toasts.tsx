import { signal } from "@preact/signals";
import { messageOf } from "../words";

interface Toast {
  id: number;
  text: string;
  isError?: boolean;
  action?: { label: string; run: () => unknown };
}

const SHOWN_MS = 6000;
const MOST = 3;
const toasts = signal<Toast[]>([]);
let count = 0;

function dismiss(id: number) {
  toasts.value = toasts.value.filter((other) => other.id !== id);
}

export function toast(text: string, more: Pick<Toast, "isError" | "action"> = {}): void {
  const id = ++count;
  toasts.value = [...toasts.value.filter((other) => other.text !== text), { id, text, ...more }].slice(-MOST);
  setTimeout(dismiss, more.isError ? 2 * SHOWN_MS : SHOWN_MS, id);
}

export const toastError = (error: unknown): void => toast(messageOf(error), { isError: true });

export function Toasts() {
  return (
    <div class="toasts" role="log" aria-label="Messages">
      {toasts.value.map(({ id, text, isError, action }) => (
        <p key={id} class={isError ? "toast error" : "toast"}>
          <span class="grow">{text}</span>
          {action && (
            <button
              type="button"
              onClick={() => {
                dismiss(id);
                Promise.resolve(action.run()).catch(toastError);
              }}
            >
              {action.label}
            </button>
          )}
        </p>
      ))}
    </div>
  );
}
