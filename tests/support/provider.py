"""An OpenID provider on loopback. Authlib's server checks the client, its address, the code, PKCE and the nonce."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass

import flask
from authlib.integrations.flask_oauth2 import AuthorizationServer
from authlib.oauth2.rfc6749 import AuthorizationCodeGrant, ClientMixin
from authlib.oauth2.rfc7636 import CodeChallenge
from authlib.oidc.core import AuthorizationCodeMixin, OpenIDCode, UserInfo
from joserfc.jwk import KeySet, RSAKey
from werkzeug.serving import make_server

CLIENT_ID = "reading-room"
CLIENT_SECRET = "a secret: for tests"
PEOPLE = {
    "7": {"name": "Test reader", "roles": ["lungscreen-reader", "porter"]},
    "8": {"name": "Test porter", "roles": ["porter"]},
}


@dataclass
class Client(ClientMixin):
    callback: str

    def get_client_id(self):
        return CLIENT_ID

    def get_allowed_scope(self, scope):
        return scope

    def check_redirect_uri(self, redirect_uri):
        return redirect_uri == self.callback

    def check_client_secret(self, client_secret):
        return client_secret == CLIENT_SECRET

    def check_endpoint_auth_method(self, method, endpoint):
        return method == "client_secret_basic"

    def check_response_type(self, response_type):
        return response_type == "code"

    def check_grant_type(self, grant_type):
        return grant_type == "authorization_code"


class Code(AuthorizationCodeMixin):
    def __init__(self, code, request):
        self.code = code
        self.person = request.user
        self.asked = dict(request.payload.data)
        self.code_challenge = self.asked["code_challenge"]
        self.code_challenge_method = self.asked["code_challenge_method"]

    def get_redirect_uri(self):
        return self.asked["redirect_uri"]

    def get_scope(self):
        return self.asked["scope"]

    def get_nonce(self):
        return self.asked["nonce"]

    def get_auth_time(self):
        return None


class Grant(AuthorizationCodeGrant):
    def save_authorization_code(self, code, request):
        self.server.codes[code] = Code(code, request)

    def query_authorization_code(self, code, client):
        return self.server.codes.get(code)

    def delete_authorization_code(self, authorization_code):
        del self.server.codes[authorization_code.code]

    def authenticate_user(self, authorization_code):
        return authorization_code.person


class IdTokens(OpenIDCode):
    def exists_nonce(self, nonce, request):
        return False

    def get_client_claims(self, client):
        return {"iss": flask.request.host_url.rstrip("/")}

    def generate_user_info(self, user, scope, claims):
        return UserInfo(sub=user, **PEOPLE[user])


@contextmanager
def openid_provider(callback):
    """Yields its address. It needs AUTHLIB_INSECURE_TRANSPORT, having no TLS."""
    app = flask.Flask(__name__)
    keys = KeySet([RSAKey.generate_key(auto_kid=True)])
    server = AuthorizationServer(app, {CLIENT_ID: Client(callback)}.get, lambda token, request: None)
    server.codes = {}
    server.resolve_jwks = lambda: keys
    server.register_grant(Grant, [IdTokens(require_nonce=True), CodeChallenge(required=True)])

    @app.get("/.well-known/openid-configuration")
    def discovery():
        paths = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
        return {name: flask.request.host_url + path for name, path in paths.items()}

    @app.get("/keys")
    def public_keys():
        return keys.as_dict(private=False)

    @app.route("/authorize", methods=["GET", "POST"])
    def authorize():
        grant = server.get_consent_grant()
        if flask.request.method == "GET":
            return '<form method="post"><input name="person"><button>Go on</button></form>'
        return server.create_authorization_response(grant_user=flask.request.form.get("person"), grant=grant)

    @app.post("/token")
    def token():
        return server.create_token_response()

    listener = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=listener.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{listener.port}"
    finally:
        listener.shutdown()
