"""What all HTTP peers share."""

import base64

from lungscreen.errors import LungscreenError, SetupError, UnavailableError
from lungscreen_services.runtime.site import WebPeer


def credentials(peer: WebPeer) -> dict[str, str]:
    if peer.token:
        return {"Authorization": f"Bearer {peer.token.get_secret_value()}"}
    if peer.username:
        pair = f"{peer.username}:{peer.password.get_secret_value() if peer.password else ''}"
        return {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}
    return {}


def failure(name: str, status: int) -> LungscreenError:
    hint = {401: ": check its credentials", 403: ": check its credentials", 404: ": check its url"}.get(status, "")
    kind = UnavailableError if status in (408, 429, 502, 503, 504) else SetupError
    return kind(f"{name} answers HTTP {status}{hint}")
