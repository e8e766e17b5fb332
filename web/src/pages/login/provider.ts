// The way to the hospital's identity provider and back.

const RETURN_TO = "return-to";
const FAILURES = new Map([
  ["expired", "The log-in took too long. Try again."],
  ["refused", "The identity provider did not confirm who you are."],
  ["no_role", "Your hospital account has no role here. Ask an administrator for one."],
  ["unavailable", "The identity provider does not answer."],
]);

export function goToProvider(): void {
  sessionStorage.setItem(RETURN_TO, location.hash);
  location.assign("/v1/session/provider");
}

/** Shows the page that was asked for before the log-in, and gives the reason if that failed. */
function comeBack(): string | undefined {
  const code = new URLSearchParams(location.search).get("login_error");
  if (code) history.replaceState(null, "", location.pathname + location.hash);
  const hash = sessionStorage.getItem(RETURN_TO);
  sessionStorage.removeItem(RETURN_TO);
  if (hash) location.replace(hash);
  return code ? (FAILURES.get(code) ?? "The log-in failed.") : undefined;
}

export const providerFailure = comeBack();
