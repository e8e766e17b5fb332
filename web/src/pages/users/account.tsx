// The fields of an account, which the first log-in, the administrator and each user's own dialog share.

import { api, type Schemas } from "../../api/client";
import { saved } from "../../api/saved";
import { ask } from "../../components/dialogs";
import { Checkboxes, FieldError, Input, textOf } from "../../components/Form";
import { toast } from "../../components/toasts";
import type { Role } from "../../shell/session";
import { words } from "../../words";

export const ROLES: Role[] = ["reader", "coordinator", "administrator"];
const SHORTEST_PASSWORD = 10;

export function NewPassword({ label = "Password", name = "password" }) {
  const hint = `${SHORTEST_PASSWORD} characters or more.`;
  return (
    <Input
      label={label}
      name={name}
      hint={hint}
      type="password"
      required
      minLength={SHORTEST_PASSWORD}
      autocomplete="new-password"
    />
  );
}

export function AccountFields({ roles }: { roles: Role[] }) {
  return (
    <>
      <Input label="Full name" name="name" required autocomplete="off" hint="As it should stand under reports." />
      <Input label="User name" name="username" required autocomplete="off" />
      <NewPassword />
      <Checkboxes label="Roles" name="roles" options={ROLES.map((role) => [role, words(role)])} initial={roles} />
    </>
  );
}

export const accountOf = (data: FormData): Schemas["NewUser"] => ({
  name: textOf(data, "name"),
  username: textOf(data, "username"),
  password: textOf(data, "password"),
  roles: data.getAll("roles") as Role[],
});

async function changePassword(data: FormData) {
  const body = { current_password: textOf(data, "current_password"), new_password: textOf(data, "new_password") };
  if (textOf(data, "again") !== body.new_password) throw new FieldError("again", "the two new passwords differ");
  await saved(api.POST("/v1/session/password", { body }));
  toast("Your password is changed.");
}

export function askForOwnPassword() {
  const body = (
    <>
      <Input
        label="Current password"
        name="current_password"
        type="password"
        required
        autocomplete="current-password"
      />
      <NewPassword label="New password" name="new_password" />
      <Input label="The same again" name="again" type="password" required autocomplete="new-password" />
    </>
  );
  return ask({ title: "Change your password", body, confirm: "Change", onConfirm: changePassword });
}
