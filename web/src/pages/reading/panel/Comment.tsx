// The comment for the report. It is kept in the tab until the service has it, and never replaces a colleague's unseen.

import { useLayoutEffect } from "preact/hooks";
import { Button } from "../../../components/Button";
import { Field } from "../../../components/Field";
import { useEntry } from "../../../components/saving";
import { user } from "../../../shell/session";
import type { Reading } from "../reading";

interface Draft {
  text: string;
  /** The comment that the reader saw, and means to replace. */
  replaces: string;
}

export function Comment({ reading }: { reading: Reading }) {
  const { study } = reading;
  const saved = study.result.comment;
  const storageKey = `comment ${study.state.value.id} ${user.value?.username}`;

  async function save(draft: Draft): Promise<void> {
    await study.settled();
    if (draft.text !== study.result.comment) await study.edit("Comment", () => ({ action: "comment", ...draft }));
    const latest = entry.draft.value?.value;
    // What was typed meanwhile now builds on this text.
    if (latest && latest !== draft) keep(Object.assign(latest, { replaces: study.result.comment }));
    else sessionStorage.removeItem(storageKey);
  }

  const entry = useEntry<Draft>("Comment", save);
  const draft = entry.draft.value?.value;
  const isInConflict = draft && draft.replaces !== saved && draft.text !== saved && !study.pending.value;

  function keep(typed: Draft) {
    sessionStorage.setItem(storageKey, JSON.stringify(typed));
  }

  function enter(typed: Draft) {
    keep(typed);
    entry.enter(typed);
  }

  function resolve(text: string) {
    enter({ text, replaces: saved });
    return entry.commit();
  }

  function discard() {
    sessionStorage.removeItem(storageKey);
    entry.discard();
  }

  useLayoutEffect(() => {
    const stored = sessionStorage.getItem(storageKey);
    if (!stored) return;
    entry.enter(JSON.parse(stored));
    reading.section.value = "exam";
    entry.commit();
  }, [storageKey, entry, reading]);

  const remedies = (
    <>
      <Button class="link" onClick={() => entry.commit()}>
        Try again
      </Button>{" "}
      <Button class="link" onClick={discard}>
        Discard
      </Button>
    </>
  );
  return (
    <>
      <Field label="Comment for the report" error={isInConflict ? undefined : entry.error.value} remedies={remedies}>
        {(wiring) => (
          <textarea
            {...wiring}
            rows={4}
            maxLength={10_000}
            readOnly={!study.mayEdit && !draft}
            value={draft?.text ?? saved}
            onInput={({ currentTarget }) => enter({ text: currentTarget.value, replaces: draft?.replaces ?? saved })}
            onBlur={() => entry.commit()}
            onKeyDown={(event) => event.key === "Escape" && event.currentTarget.blur()}
          />
        )}
      </Field>
      {isInConflict && (
        <div class="card" role="alert">
          <p class="error">Yours is not saved. A colleague has meanwhile changed the comment to:</p>
          <p class="typed">{saved || "(nothing)"}</p>
          <div class="row">
            <Button onClick={() => resolve(`${saved}\n${draft.text}`.trim())}>Keep both</Button>
            <Button onClick={() => resolve(draft.text)}>Keep mine</Button>
            <Button onClick={discard}>Keep theirs</Button>
          </div>
        </div>
      )}
    </>
  );
}
