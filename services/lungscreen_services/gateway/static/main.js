// Which page is shown, and to whom.

import { loginPage, usersPage } from "./accounts.js";
import { api } from "./api.js";
import { button, fill, h, toast } from "./dom.js";
import { operationsPage } from "./operations.js";
import { programmePage } from "./programme.js";
import { studyPage } from "./study.js";
import { worklistPage } from "./worklist.js";

const PAGES = { worklist: worklistPage, study: studyPage, programme: programmePage, operations: operationsPage, users: usersPage };
const nav = document.getElementById("nav");
const page = document.getElementById("page");
let user = null;
let leaving = new AbortController();

function setTheme(theme) {
  document.documentElement.dataset.theme = localStorage.theme = theme;
}

function setUser(identity) {
  user = identity;
  route();
}

function route() {
  leaving.abort();
  leaving = new AbortController();
  if (!user) {
    fill(nav);
    fill(page, loginPage(setUser));
    return;
  }
  const [wanted, id] = location.hash.slice(2).split("/");
  const name = Object.hasOwn(PAGES, wanted) ? wanted : "worklist";
  const link = (target, label) => h("a", { href: `#/${target}`, "aria-current": target === name }, label);
  fill(
    nav,
    h("b", "lungscreen"),
    link("worklist", "Worklist"),
    link("programme", "Programme"),
    link("operations", "Operations"),
    user.roles.includes("administrator") && link("users", "Users"),
    h("span.notice.faint", "Not a cleared medical device"),
    h("span", user.name),
    button("Light / dark", () => setTheme(localStorage.theme === "light" ? "dark" : "light")),
    button("Log out", () => api("DELETE", "/session").then(() => setUser(null))),
  );
  fill(page, PAGES[name]({ user, signal: leaving.signal, id: encodeURIComponent(id ?? "") }));
}

addEventListener("hashchange", route);
addEventListener("unhandledrejection", (event) => {
  if (event.reason.status === 401 && user) setUser(null);
  if (event.reason.status !== undefined) event.preventDefault();
  toast(event.reason.message);
});
setTheme(localStorage.theme ?? "dark");
api("GET", "/session").then(setUser, () => setUser(null));
