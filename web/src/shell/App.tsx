import { useEffect, useErrorBoundary } from "preact/hooks";
import { Button } from "../components/Button";
import { closeDialogs, Dialogs } from "../components/dialogs";
import { unsaved } from "../components/saving";
import { Toasts } from "../components/toasts";
import { LoginPage } from "../pages/login/LoginPage";
import { DropZone } from "../pages/uploads/DropZone";
import { askForOwnPassword } from "../pages/users/account";
import { HOME, PAGES, type Page } from "./pages";
import { address, hrefOf } from "./router";
import { hasExpired, hasRole, isAnswering, logOut, user } from "./session";
import { isLight } from "./theme";

addEventListener("beforeunload", (event) => {
  if (unsaved.value.length) event.preventDefault();
});

function Bar({ current }: { current: Page }) {
  const links = [...PAGES].filter(([, { linked }]) => linked === true || (linked && hasRole(linked)));
  return (
    <header class="bar">
      <b>lungscreen</b>
      <nav aria-label="Pages">
        {links.map(([name, page]) => (
          <a key={name} href={hrefOf(name)} aria-current={page === current ? "page" : undefined}>
            {page.title}
          </a>
        ))}
      </nav>
      <span class="notice" aria-live="polite">
        {isAnswering.value ? "Not a cleared medical device" : <b class="error">The service does not answer</b>}
      </span>
      <span>{user.value?.name}</span>
      <Button
        repeatable
        onClick={() => {
          isLight.value = !isLight.value;
        }}
      >
        {isLight.value ? "Dark" : "Light"} theme
      </Button>
      {user.value?.has_password && <Button onClick={askForOwnPassword}>Change password</Button>}
      <Button onClick={logOut}>Log out</Button>
    </header>
  );
}

function Shown({ page, id }: { page: Page; id: string }) {
  const [error] = useErrorBoundary(reportError);
  useEffect(() => {
    document.title = `${page.title} · lungscreen`;
    return closeDialogs;
  }, [page]);
  if (!error) return <page.View id={id} />;
  return (
    <p class="sheet error" role="alert">
      This page has failed. Reload it; what was saved is kept.
    </p>
  );
}

export function App() {
  const { page: name, id } = address.value;
  const page = PAGES.get(name) ?? HOME;
  const isLoggedIn = user.value && !hasExpired.value;
  return (
    <>
      {isLoggedIn && <Bar current={page} />}
      {user.value && (
        <main hidden={!isLoggedIn}>
          <Shown key={`${user.value.username} ${name}/${id}`} page={page} id={id} />
        </main>
      )}
      {!isLoggedIn && (
        <main>
          {user.value !== undefined && <LoginPage />}
          {user.value === undefined && !isAnswering.value && <p class="sheet error">The service does not answer.</p>}
        </main>
      )}
      {isLoggedIn && <DropZone showsUploads={page === HOME} />}
      <Dialogs />
      <Toasts />
    </>
  );
}
