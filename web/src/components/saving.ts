// What a field that saves by itself shows: the user's entry until the service has it, and then the service's value.

import { signal } from "@preact/signals";
import { useEffect, useMemo } from "preact/hooks";
import { messageOf } from "../words";
import { toast } from "./toasts";

/** The entries on screen that the service does not have: being typed, on their way, or refused. */
export const unsaved = signal<readonly Entry<unknown>[]>([]);

export class Entry<Value> {
  readonly draft = signal<{ value: Value } | null>(null);
  readonly error = signal<string | undefined>(undefined);
  /** What the field showed when it got the focus, and shows until it loses it. */
  readonly held = signal<Value | undefined>(undefined);
  /** Set once the field has left the screen, where no one would see its error. */
  onRefused?: (error: unknown) => void;
  private sent: object | null = null;
  private saving: Promise<void> = Promise.resolve();

  constructor(
    public label: string,
    public save: (value: Value) => Promise<unknown>,
  ) {}

  enter(value: Value): void {
    this.draft.value = { value };
    this.list(true);
  }

  /** Saves the draft, unless that is under way. What is typed meanwhile stays. It never rejects. */
  commit(): Promise<void> {
    const draft = this.draft.value;
    if (draft && draft !== this.sent) {
      this.sent = draft;
      this.saving = this.send(draft);
    }
    return this.saving;
  }

  discard(): void {
    this.draft.value = null;
    this.error.value = undefined;
    this.list(false);
  }

  private async send(draft: { value: Value }) {
    try {
      await this.save(draft.value);
      if (this.draft.value === draft) this.discard();
    } catch (error) {
      if (this.sent !== draft) return;
      this.sent = null;
      if (this.draft.value) this.error.value = `Not saved. ${messageOf(error)}`;
      this.onRefused?.(error);
    }
  }

  list(isUnsaved: boolean): void {
    const others = unsaved.value.filter((other) => other !== this);
    unsaved.value = isUnsaved ? [...others, this as Entry<unknown>] : others;
  }
}

/** Saves all that is typed, and gives the labels of the fields that could not be saved. */
export async function saveAll(): Promise<string[]> {
  await Promise.all(unsaved.value.map((entry) => entry.commit()));
  return unsaved.value.map((entry) => entry.label);
}

const onLost = (message: string) => toast(message, { isError: true });

export function useEntry<Value>(label: string, save: (value: Value) => Promise<unknown>): Entry<Value> {
  const entry = useMemo(() => new Entry(label, save), []);
  entry.label = label;
  entry.save = save;
  useEffect(
    () => () => {
      entry.onRefused = (error) => onLost(`${entry.label} was not saved. ${messageOf(error)}`);
      // What was refused before is not sent behind the user's back.
      if (entry.error.value) onLost(`${entry.label} was not saved.`);
      else entry.commit();
      entry.list(false);
    },
    [entry],
  );
  return entry;
}
