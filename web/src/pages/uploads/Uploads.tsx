import "./uploads.css";
import { Button } from "../../components/Button";
import { Section } from "../../components/Section";
import { hrefOf } from "../../shell/router";
import { sentence, words } from "../../words";
import { remove, removeEnded, sendAgain, type Upload, uploads } from "./uploads";

function Ending({ upload: { study } }: { upload: Upload & { step: "ended" } }) {
  const link = <a href={hrefOf("study", study.id)}>Open it</a>;
  if (study.copy_of) return <span>A copy of a study that is here already. {study.category && link}</span>;
  if (study.category) return <span>The draft is ready. {link}</span>;
  return (
    <span class="error">
      {words(study.status)}. {study.reason && sentence(study.reason)}
    </span>
  );
}

function State({ upload }: { upload: Upload }) {
  switch (upload.step) {
    case "waiting":
    case "sending": {
      const share = upload.step === "sending" ? upload.share : 0;
      return (
        <>
          <progress value={share} aria-label={`Upload of ${upload.name}`} />
          <span>{upload.step === "sending" ? `${Math.floor(100 * share)}%` : "Waiting"}</span>
          <Button onClick={() => remove(upload)}>Cancel</Button>
        </>
      );
    }
    case "unsent":
      return (
        <>
          <span class="error">Not uploaded. {upload.error}</span>
          <Button onClick={() => sendAgain(upload)}>Try again</Button>
          <Button onClick={() => remove(upload)}>Discard</Button>
        </>
      );
    case "analysing":
      return <span class="faint">Uploaded, and being analysed…</span>;
    case "ended":
      return <Ending upload={upload} />;
  }
}

export function Uploads() {
  if (!uploads.value.length) return null;
  const hasEnded = uploads.value.some(({ step }) => step === "ended");
  return (
    <Section title="Uploads" tools={hasEnded && <Button onClick={removeEnded}>Clear finished</Button>}>
      <ul class="uploads">
        {uploads.value.map((upload) => (
          <li key={upload.id} class="row">
            <b>{upload.name}</b>
            <State upload={upload} />
          </li>
        ))}
      </ul>
    </Section>
  );
}
