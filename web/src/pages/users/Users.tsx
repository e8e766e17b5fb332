import { api, call, type Schemas } from "../../api/client";
import { useQuery } from "../../api/query";
import { saved } from "../../api/saved";
import { Button } from "../../components/Button";
import { ask } from "../../components/dialogs";
import { textOf } from "../../components/Form";
import { Loaded } from "../../components/Loaded";
import { SavedCheck } from "../../components/SavedFields";
import { Section } from "../../components/Section";
import { Table } from "../../components/Table";
import { toast } from "../../components/toasts";
import { type Role, restoreSession, user } from "../../shell/session";
import { words } from "../../words";
import { AccountFields, accountOf, NewPassword, ROLES } from "./account";

type Account = Schemas["Account"];

let lastChange: Promise<unknown> = Promise.resolve();

/** Changes reach the service in the order of the clicks, whatever the network does. */
function inTurn(change: () => Promise<void>): Promise<void> {
  const turn = lastChange.then(change);
  lastChange = turn.catch(() => {});
  return turn;
}

export function Users() {
  const users = useQuery(() => call(api.GET("/v1/users")), []);

  async function changed(account: Account) {
    if (account.username === user.value?.username) await restoreSession();
    await users.reload();
  }

  function setRole(account: Account, role: Role, isOn: boolean) {
    const path = "/v1/users/{user_id}/roles/{role}";
    const options = { params: { path: { user_id: account.id, role } } };
    return inTurn(async () => changed(await call(isOn ? api.PUT(path, options) : api.DELETE(path, options))));
  }

  function patch(account: Account, body: Schemas["UserChange"]) {
    const params = { path: { user_id: account.id } };
    return inTurn(async () => changed(await saved(api.PATCH("/v1/users/{user_id}", { params, body }))));
  }

  const resetPassword = (account: Account) =>
    ask({
      title: `New password for ${account.name}`,
      body: <NewPassword />,
      confirm: "Save",
      onConfirm: async (data) => {
        await patch(account, { password: textOf(data, "password") });
        toast(`The password of ${account.name} is changed.`);
      },
    });

  const close = (account: Account) =>
    ask({
      title: `Close the account of ${account.name}?`,
      body: <p>They are logged out at once. What they signed keeps their name. Ticking a role opens it again.</p>,
      confirm: "Close account",
      onConfirm: () => patch(account, { roles: [] }),
    });

  const add = () =>
    ask({
      title: "Add a user",
      body: <AccountFields roles={["reader"]} />,
      confirm: "Add",
      onConfirm: async (data) => changed(await saved(api.POST("/v1/users", { body: accountOf(data) }))),
    });

  const roles = (account: Account) => (
    <fieldset class="row" aria-label={`Roles of ${account.name}`}>
      {ROLES.map((role) => (
        <SavedCheck
          key={role}
          label={words(role)}
          value={account.roles.includes(role)}
          onSave={(isOn) => setRole(account, role, isOn)}
        />
      ))}
    </fieldset>
  );

  return (
    <Section title="People" tools={<Button onClick={add}>Add a user</Button>}>
      <Loaded query={users}>
        {(accounts) => (
          <Table
            rows={accounts}
            keyOf={(account) => account.id}
            empty="Nobody has an account here."
            columns={{
              Name: (account) => (
                <>
                  {account.name} {account.closed && <span class="tag">closed</span>}
                </>
              ),
              "User name": (account) => account.username,
              Roles: roles,
            }}
            actions={(account) => (
              <>
                <Button onClick={() => resetPassword(account)}>New password</Button>
                <Button disabled={account.closed} onClick={() => close(account)}>
                  Close account
                </Button>
              </>
            )}
          />
        )}
      </Loaded>
      <p class="faint">
        Readers correct and sign. Coordinators run recalls and enter facts. Administrators manage access and deliveries.
      </p>
    </Section>
  );
}
