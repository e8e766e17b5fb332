"""Keys, passwords and roles, and what the gateway says of a request that it cannot use."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from lungscreen.errors import UnavailableError
from lungscreen_services.gateway.auth.access import make_first_key
from lungscreen_services.platform.database.schema import new_id
from tests.support.released import gateway_of, runtime_of, unpack
from tests.support.servers import KEY, PASSWORD


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def log_in(client, username, password=PASSWORD):
    return client.post("/v1/session", json={"username": username, "password": password})


def person(client, username, *roles):
    """Their address, and the headers of a log-in."""
    user = {"username": username, "name": f"Test {username}", "password": PASSWORD, "roles": roles}
    user_id = client.post("/v1/users", json=user).json()["id"]
    return f"/v1/users/{user_id}", bearer(log_in(client, username).json()["token"])


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    return gateway_of(runtime_of(tmp_path_factory.mktemp("accounts"), api_key=KEY), KEY)


def test_a_revoked_first_key_stays_revoked_through_log_ins_restarts_and_the_variable(tmp_path):
    runtime = runtime_of(tmp_path)
    first = make_first_key(runtime.database)
    client = gateway_of(runtime, first)
    _, administrator = person(client, "administrator", "administrator")
    [key] = client.get("/v1/keys").json()
    client.delete(f"/v1/keys/{key['id']}").raise_for_status()
    log_in(client, "administrator").raise_for_status()

    assert make_first_key(runtime.database) is None
    assert client.get("/v1/keys", headers=administrator).json() == [{**key, "revoked": True}]
    assert gateway_of(runtime_of(tmp_path, api_key=first), first).get("/v1/session").status_code == 401
    trail = client.get("/v1/audit", headers=administrator).json()
    assert [entry["action"] for entry in trail if "First key" in entry["detail"]] == ["revoke key", "add key"]


def test_a_first_key_that_the_last_release_revoked_and_forgot_is_not_made_again(tmp_path):
    with sqlite3.connect(unpack(tmp_path) / "lungscreen.sqlite") as database:
        database.execute("DELETE FROM tokens WHERE user_id IS NULL AND name IS NULL")
        database.execute("INSERT INTO audit (at, actor, action, detail) VALUES (0, 'a', 'revoke key', 'First key')")
    database.close()
    assert make_first_key(runtime_of(tmp_path).database) is None


def test_the_variable_replaces_the_first_key_and_widens_no_other(tmp_path):
    first = make_first_key(runtime_of(tmp_path).database)
    client = gateway_of(runtime_of(tmp_path, api_key=KEY), KEY)
    assert client.get("/v1/session", headers=bearer(first)).status_code == 401
    assert [key["replaced"] for key in client.get("/v1/keys").json()] == [True]
    narrow = client.post("/v1/keys", json={"name": "sender", "scopes": ["submit"]}).json()["key"]
    assert gateway_of(runtime_of(tmp_path, api_key=narrow), narrow).get("/v1/session").json()["roles"] == ["submit"]


def test_the_variables_key_outlasts_the_database(client, monkeypatch):
    def down():
        raise UnavailableError("the database does not answer")

    client.get("/v1/session").raise_for_status()
    monkeypatch.setattr(client.app.state.runtime.database, "read", down)
    assert client.get("/v1/session").status_code == 200


def test_people_change_their_own_password_which_ends_their_other_log_ins(client):
    def change(current, new, headers):
        body = {"current_password": current, "new_password": new}
        return client.post("/v1/session/password", json=body, headers=headers)

    _, here = person(client, "changer", "reader")
    elsewhere = bearer(log_in(client, "changer").json()["token"])
    wrong = change("a guess", "another password", here)
    assert (wrong.status_code, list(wrong.json()["fields"])) == (422, ["current_password"])
    assert change(PASSWORD, "short", here).json()["fields"] == {"new_password": "Enter at least 10 characters"}
    assert change(PASSWORD, "another password", bearer(KEY)).status_code == 403
    assert change(PASSWORD, "another password", here).status_code == 204
    assert [client.get("/v1/session", headers=each).status_code for each in (here, elsewhere)] == [200, 401]
    assert [log_in(client, "changer", each).status_code for each in (PASSWORD, "another password")] == [401, 200]
    assert [change("a guess", PASSWORD, here).status_code for _ in range(6)] == [422] * 5 + [429]


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_roles_changed_at_once_all_count_and_one_administrator_stays(kind, request, tmp_path):
    url = request.getfixturevalue("postgres").database(f"d{new_id()}") if kind == "postgres" else None
    client = gateway_of(runtime_of(tmp_path, api_key=KEY, database_url=url), KEY)
    one, as_one = person(client, "one", "administrator")
    two, as_two = person(client, "two", "reader", "coordinator")
    assert client.delete(f"{one}/roles/administrator", headers=as_one).status_code == 409
    assert "last administrator" in client.patch(one, json={"roles": []}, headers=as_one).json()["fields"]["roles"]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(client.delete, [f"{two}/roles/{role}" for role in ("reader", "coordinator") * 2]))
        assert [user["closed"] for user in client.get("/v1/users").json()] == [False, True]
        assert client.put(f"{two}/roles/reader").json()["roles"] == ["reader"]
        assert client.get("/v1/session", headers=as_two).status_code == 401  # closing ended it for good

        client.put(f"{one}/roles/reader", headers=as_one).raise_for_status()
        both = {one: as_one, two: bearer(log_in(client, "two").json()["token"])}
        for _ in range(5):
            for user in both:
                client.put(f"{user}/roles/administrator")
            answers = pool.map(lambda user: client.delete(f"{user}/roles/administrator", headers=both[user]), both)
            assert sorted(answer.status_code for answer in answers) == [200, 409]


@pytest.mark.parametrize(
    ("route", "body", "fields"),
    [
        (
            "/v1/users",
            {"username": " ", "password": "secret", "roles": [], "email": ""},
            {
                "username": "This is required",
                "name": "This is required",
                "password": "Enter at least 10 characters",
                "roles": "Choose at least one",
                "email": "There is no such field",
            },
        ),
        ("/v1/keys", {"name": 1, "scopes": "read"}, {"name": "Enter text", "scopes": "Give a list"}),
        (
            "/v1/worklist",
            {"limit": 501, "offset": "x"},
            {"limit": "Enter 500 or less", "offset": "Enter a whole number"},
        ),
        ("/v1/patients", [{"id": "A", "sex": "secret"}], {"0.sex": "Choose 'F' or 'M'"}),
        (
            "/v1/studies/0/edits",
            {"revision": 1, "edit": {"action": "correct", "long_mm": "secret"}},
            {"edit.nodule": "This is required", "edit.long_mm": "Enter a number"},
        ),
        ("/v1/studies?urgent=secret", None, {"urgent": "Choose true or false"}),
    ],
)
def test_errors_name_their_fields_in_plain_words_and_repeat_no_value(client, route, body, fields):
    answer = client.post(route, json=body)
    assert (answer.status_code, answer.json()["fields"]) == (422, fields)
    assert all(f"{name}: {words}" in answer.json()["detail"] for name, words in fields.items())
    assert "secret" not in answer.text


def test_a_body_that_is_no_json_is_called_that(client):
    answer = client.post("/v1/keys", content="{", headers={"Content-Type": "application/json"})
    assert (answer.json()["detail"], answer.json()["fields"]) == ("the body: The request is not valid JSON", {})
