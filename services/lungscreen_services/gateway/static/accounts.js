// Logging in, the first account, and managing users.

import { api } from "./api.js";
import { ask, button, check, field, fill, form, h, table, toast, words } from "./dom.js";

const ROLES = ["reader", "coordinator", "administrator"];
const SCOPES = ["submit", "read", "metrics", "coordinator", "administrator"];

const input = (name, attributes = {}) => h("input", { name, required: true, ...attributes });
const newPassword = () => field("Password (10 characters or more)", input("password", { type: "password", minlength: 10, autocomplete: "new-password" }));
const userFields = (roles) => [
  field("Full name, as it should stand under reports", input("name")),
  field("User name", input("username", { autocomplete: "off" })),
  newPassword(),
  h("div.row", ROLES.map((role) => check(words(role), roles.includes(role), null, { name: "roles", value: role }))),
];
const userOf = (data) => ({ name: data.get("name"), username: data.get("username"), password: data.get("password"), roles: data.getAll("roles") });

export function loginPage(onlogin) {
  const logIn = async (data) => onlogin(await api("POST", "/session", { username: data.get("username"), password: data.get("password") }));
  const setUp = async () => {
    const key = field("The API key that `lungscreen serve` showed", input("key", { type: "password", autocomplete: "off" }));
    const data = await ask("Make an account with the API key", "Make account", key, userFields(ROLES));
    if (!data) return;
    await api("POST", "/users", userOf(data), { Authorization: `Bearer ${data.get("key").trim()}` });
    await logIn(data);
  };
  return h(
    "div.card.narrow",
    form(
      logIn,
      h("h1", "lungscreen"),
      field("User name", input("username", { autocomplete: "username", autofocus: true })),
      field("Password", input("password", { type: "password", autocomplete: "current-password" })),
      h("button.primary", "Log in"),
      button("First time here? Make an account", setUp),
    ),
  );
}

function keysSection() {
  const list = h("div.card");

  async function add() {
    const scopes = h("div.row", SCOPES.map((scope) => check(words(scope), false, null, { name: "scopes", value: scope })));
    const data = await ask("Add an API key", "Add", field("What it is for", input("name")), scopes);
    if (!data) return;
    const { key } = await api("POST", "/keys", { name: data.get("name"), scopes: data.getAll("scopes") }).finally(refresh);
    await ask("The key is shown only this once", null, h("code", key));
  }

  async function revoke(key) {
    if (await ask(`Revoke ${key.name} for good?`, "Revoke")) await api("DELETE", `/keys/${key.id}`).finally(refresh);
  }

  async function refresh() {
    const row = (key) => h("tr", h("td", key.name), h("td", key.scopes.join(", ")), h("td", key.revoked ? h("span.tag", "revoked") : button("Revoke", () => revoke(key))));
    fill(list, table(["Key", "Scopes", ""], (await api("GET", "/keys")).map(row)));
  }

  refresh();
  return [h("div.row", h("h1.grow", "API keys"), button("Add a key", add)), list];
}

export function usersPage() {
  const list = h("div.card");
  const change = (user, fields) => api("PATCH", `/users/${user.id}`, fields).finally(refresh);
  const setRole = (user, role, on) => change(user, { roles: ROLES.filter((other) => (other === role ? on : user.roles.includes(other))) });

  async function resetPassword(user) {
    const data = await ask(`New password for ${user.name}`, "Save", newPassword());
    if (data) await change(user, { password: data.get("password") }).then(() => toast("The password is changed."));
  }

  async function add() {
    const data = await ask("Add a user", "Add", userFields(["reader"]));
    if (data) await api("POST", "/users", userOf(data)).then(refresh);
  }

  async function refresh() {
    const row = (user) =>
      h(
        "tr",
        h("td", user.name, !user.roles.length && h("span.tag", "closed")),
        h("td", user.username),
        h("td", h("div.row", ROLES.map((role) => check(words(role), user.roles.includes(role), (on) => setRole(user, role, on))))),
        h("td", button("New password", () => resetPassword(user))),
      );
    fill(list, table(["Name", "User name", "Roles", ""], (await api("GET", "/users")).map(row)));
  }

  refresh();
  return h(
    "div.sheet",
    h("div.row", h("h1.grow", "Users"), h("a", { href: "/v1/corrections.zip" }, "Export corrections as training data"), button("Add a user", add)),
    list,
    h("p.faint", "Readers correct and sign. Coordinators run recalls and enter history. Administrators manage users. An account with no role is closed."),
    keysSection(),
    h("p", h("a", { href: "/v1/audit.csv" }, "Download the audit trail")),
  );
}
