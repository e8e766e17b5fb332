import { api, call } from "../../api/client";
import { Button } from "../../components/Button";
import { ask } from "../../components/dialogs";
import { Checkboxes, Form, Input, textOf } from "../../components/Form";
import { logIn, type Role } from "../../shell/session";
import { words } from "../../words";

const ROLES: Role[] = ["reader", "coordinator", "administrator"];

const logInWith = (data: FormData) => logIn(textOf(data, "username"), textOf(data, "password"));

async function makeAccount(data: FormData) {
  const body = {
    name: textOf(data, "name"),
    username: textOf(data, "username"),
    password: textOf(data, "password"),
    roles: data.getAll("roles") as Role[],
  };
  await call(api.POST("/v1/users", { body, headers: { Authorization: `Bearer ${textOf(data, "key").trim()}` } }));
  await logInWith(data);
}

function askForAccount() {
  const body = (
    <>
      <Input label="API key" name="key" type="password" required hint="`lungscreen serve` showed it." />
      <Input label="Full name" name="name" required hint="As it should stand under reports." />
      <Input label="User name" name="username" required autocomplete="off" />
      <Input label="Password" name="password" type="password" required minLength={10} autocomplete="new-password" />
      <Checkboxes label="Roles" name="roles" options={ROLES.map((role) => [role, words(role)])} initial={ROLES} />
    </>
  );
  return ask({ title: "Make an account with the API key", body, confirm: "Make account", onConfirm: makeAccount });
}

export function LoginPage() {
  return (
    <div class="card narrow">
      <Form onSubmit={logInWith} submit="Log in" buttons={<Button onClick={askForAccount}>First time here?</Button>}>
        <h1>lungscreen</h1>
        <Input label="User name" name="username" required autocomplete="username" autofocus />
        <Input label="Password" name="password" type="password" required autocomplete="current-password" />
      </Form>
    </div>
  );
}
