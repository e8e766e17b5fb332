import { counted } from "../../amounts";
import { ApiError, api, type Schemas } from "../../api/client";
import { saved } from "../../api/saved";
import { chooseFiles } from "../../components/chooseFiles";
import { ask } from "../../components/dialogs";
import { messageOf, sentence } from "../../words";

function Listed({ title, lines }: { title: string; lines: string[] }) {
  if (!lines.length) return null;
  return (
    <div>
      <h3>{title}</h3>
      <ul class="bullets">
        {lines.map((line) => (
          <li key={line}>{line}</li>
        ))}
      </ul>
    </div>
  );
}

function Summary({ patients, unknown_ids = [], not_used = [], unread_columns = [] }: Schemas["ImportSummary"]) {
  return (
    <>
      <p>The facts of {counted(patients, "patient")} are stored, and their unsigned drafts follow.</p>
      <Listed title="Not used" lines={not_used.map(({ patient_id, reason }) => `${patient_id}: ${sentence(reason)}`)} />
      <Listed title="Columns that were not read" lines={unread_columns} />
      <Listed title="IDs without a study: their facts wait for one" lines={unknown_ids} />
    </>
  );
}

function Refusal({ error }: { error: unknown }) {
  const lines = error instanceof ApiError ? error.message.split("\n") : [messageOf(error)];
  return <Listed title="Mend this, and import it again" lines={lines.map(sentence)} />;
}

async function importFacts(file: File) {
  const headers = { "Content-Type": "application/octet-stream" };
  const request = api.POST("/v1/patients/table", { headers, body: file, bodySerializer: (body) => body });
  await saved(request).then(
    (summary) => ask({ title: `${file.name} is imported`, body: <Summary {...summary} />, wide: true }),
    (error) => ask({ title: `${file.name} was not imported`, body: <Refusal error={error} />, wide: true }),
  );
}

export async function chooseFacts(): Promise<void> {
  const [file] = await chooseFiles({ accept: ".csv,.tsv,.txt,.xlsx" });
  if (file) await importFacts(file);
}

export async function askToImport(file: File): Promise<void> {
  const body = <p>It is a table, and no scan.</p>;
  if (await ask({ title: `Import clinical facts from ${file.name}?`, body, confirm: "Import" }))
    await importFacts(file);
}
