import { api, call, type Schemas } from "../../api/client";
import { useQuery } from "../../api/query";
import { saved } from "../../api/saved";
import { Button } from "../../components/Button";
import { ask } from "../../components/dialogs";
import { Checkboxes, Input, type Options, textOf } from "../../components/Form";
import { Loaded } from "../../components/Loaded";
import { Section } from "../../components/Section";
import { Table } from "../../components/Table";

type Key = Schemas["Key"];
type Scope = Schemas["NewKey"]["scopes"][number];

const SCOPES: Options<Scope> = [
  ["submit", "Submit"],
  ["read", "Read"],
  ["metrics", "Metrics"],
  ["coordinator", "Coordinator"],
  ["administrator", "Administrator"],
];

export function Keys() {
  const keys = useQuery(() => call(api.GET("/v1/keys")), []);

  async function make(data: FormData) {
    const body = { name: textOf(data, "name"), scopes: data.getAll("scopes") as Scope[] };
    const { key } = await saved(api.POST("/v1/keys", { body }));
    keys.reload();
    ask({
      title: "The key is shown only this once",
      body: (
        <Input
          label={body.name}
          name="key"
          readOnly
          value={key ?? ""}
          onFocus={(event) => event.currentTarget.select()}
        />
      ),
    });
  }

  const add = () =>
    ask({
      title: "Add an API key",
      body: (
        <>
          <Input label="What it is for" name="name" required autocomplete="off" />
          <Checkboxes label="Scopes" name="scopes" options={SCOPES} />
        </>
      ),
      confirm: "Add",
      onConfirm: make,
    });

  const revoke = (key: Key) =>
    ask({
      title: `Revoke the key “${key.name}” for good?`,
      body: <p>A program that still uses it is refused from now on.</p>,
      confirm: "Revoke it",
      onConfirm: async () => {
        await saved(api.DELETE("/v1/keys/{key_id}", { params: { path: { key_id: key.id } } }));
        await keys.reload();
      },
    });

  return (
    <Section title="API keys" tools={<Button onClick={add}>Add a key</Button>}>
      <Loaded query={keys}>
        {(rows) => (
          <Table
            rows={rows}
            keyOf={(key) => key.id}
            empty="There is none."
            columns={{
              Key: (key) => key.name,
              Scopes: (key) => key.scopes.join(", "),
              State: (key) => (key.revoked ? "Revoked" : key.replaced ? "Replaced by LUNGSCREEN_API_KEY" : "In force"),
            }}
            actions={(key) => !key.revoked && <Button onClick={() => revoke(key)}>Revoke</Button>}
          />
        )}
      </Loaded>
    </Section>
  );
}
