import { ApiError, api, call } from "../../api/client";
import { useQuery } from "../../api/query";
import { Button } from "../../components/Button";
import { ask } from "../../components/dialogs";
import { FieldError, Form, Input, textOf } from "../../components/Form";
import { hasExpired, logIn, user } from "../../shell/session";
import { AccountFields, accountOf, ROLES } from "../users/account";
import { goToProvider, providerFailure } from "./provider";

const logInWith = (data: FormData) => logIn(textOf(data, "username"), textOf(data, "password"));

async function makeAccount(data: FormData) {
  const key = textOf(data, "key").trim();
  const wrongKey = new FieldError("key", "this is not a key of this service");
  // No header can carry other characters.
  if (!/^[ -~]+$/.test(key)) throw wrongKey;
  const request = api.POST("/v1/users", { body: accountOf(data), headers: { Authorization: `Bearer ${key}` } });
  await call(request).catch((error) => {
    throw error instanceof ApiError && error.status === 401 ? wrongKey : error;
  });
  await logInWith(data);
}

function askForAccount() {
  const body = (
    <>
      <Input label="API key" name="key" type="password" required hint="The service showed it at its first start." />
      <AccountFields roles={ROLES} />
    </>
  );
  return ask({ title: "Make an account with the API key", body, confirm: "Make account", onConfirm: makeAccount });
}

export function LoginPage() {
  const options = useQuery(() => call(api.GET("/v1/session/options")), [], { everyMs: 30_000 });
  return (
    <div class="card narrow stack">
      <h1>lungscreen</h1>
      {hasExpired.value && user.value && <p>Your log-in has ended. Log in again to go on where you were.</p>}
      {providerFailure && (
        <p class="error" role="alert">
          {providerFailure}
        </p>
      )}
      <Form onSubmit={logInWith} submit="Log in" buttons={<Button onClick={askForAccount}>First time here?</Button>}>
        <Input label="User name" name="username" required autocomplete="username" autofocus />
        <Input label="Password" name="password" type="password" required autocomplete="current-password" />
      </Form>
      {options.data?.provider && <Button onClick={goToProvider}>Use your hospital account</Button>}
    </div>
  );
}
