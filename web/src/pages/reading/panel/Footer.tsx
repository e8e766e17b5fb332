import { Button } from "../../../components/Button";
import { unsaved } from "../../../components/saving";
import { hrefOf } from "../../../shell/router";
import { hasRole } from "../../../shell/session";
import { undo } from "../edits";
import type { Reading } from "../reading";
import { amend, cancelAmendment, dismiss, sign } from "../signing";
import type { Drafted } from "../study";

function standing(state: Drafted): string {
  if (state.stage) return "Being drafted again…";
  return state.status === "failed" ? `The redraft failed: ${state.reason}` : state.report.status;
}

function LastChange({ reading }: { reading: Reading }) {
  const { study } = reading;
  const refused = unsaved.value.filter((entry) => entry.error.value).map((entry) => entry.label);
  const mayUndo = study.mayEdit && study.state.value.undo.length > 0;
  return (
    <div class="row last-change">
      <p class="grow" role="status">
        {refused.length > 0 && <b class="error">Not saved: {refused.join(", ")}. </b>}
        {study.pending.value ? "Saving…" : !refused.length && study.lastChange.value}
      </p>
      {mayUndo && (
        <Button title="Ctrl+z" onClick={() => undo(reading)}>
          Undo
        </Button>
      )}
    </div>
  );
}

function SignButton({ reading }: { reading: Reading }) {
  const { missingImages } = reading;
  if (missingImages) return <span class="warning">{missingImages}</span>;
  return (
    <Button class="primary" title="s" onClick={() => sign(reading)}>
      Sign
    </Button>
  );
}

export function Footer({ reading }: { reading: Reading }) {
  const { study } = reading;
  const state = study.state.value;
  const isSigned = state.status === "signed";
  const isAmending = study.mayEdit && state.signed_reports.some(({ study_id }) => study_id === state.id);
  const others = state.superseded_by ? [] : state.other_versions;
  const file = (name: string, label: string) => (
    <a href={`/v1/studies/${state.id}/${name}`} target="_blank" rel="noopener">
      {label}
    </a>
  );
  return (
    <footer>
      <LastChange reading={reading} />
      <div class="row">
        <span class="grow standing">{standing(state)}</span>
        {state.superseded_by && <a href={hrefOf("study", state.superseded_by)}>Replaced: open the later arrival</a>}
        {others.map((id) => (
          <a key={id} href={hrefOf("study", id)}>
            Other version
          </a>
        ))}
        {file("report.pdf", "PDF")}
        {file("export/all.zip", "Export")}
        {isSigned && file("letter.html", "Letter")}
        {study.mayEdit && others.length > 0 && !isAmending && <Button onClick={() => dismiss(reading)}>Dismiss</Button>}
        {isAmending && <Button onClick={() => cancelAmendment(reading)}>Cancel amendment</Button>}
        {study.mayEdit && <SignButton reading={reading} />}
        {isSigned && hasRole("reader") && <Button onClick={() => amend(reading)}>Amend</Button>}
      </div>
    </footer>
  );
}
