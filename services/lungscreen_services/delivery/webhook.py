"""Posting an event, signed as Standard Webhooks has it."""

import re
from datetime import UTC, datetime

import standardwebhooks

from lungscreen.errors import SetupError
from lungscreen_services.platform.config.site import Webhook
from lungscreen_services.platform.connectors.credentials import logged_in
from lungscreen_services.platform.connectors.http import TIMEOUT_S, failure

# Any 2xx is a receipt, and frameworks label even "ok" as HTML. A page with a form is a gateway's log-in.
LOG_IN_PAGE = re.compile(rb"<form\b", re.IGNORECASE)
READ_BYTES = 2**18


def send_webhook(name: str, peer: Webhook, event_id: str, body: bytes) -> None:
    now = datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": event_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": standardwebhooks.Webhook(peer.key).sign(event_id, now, body.decode()),
    }
    with (
        logged_in(name, peer) as session,
        session.post(peer.url, body, headers=headers, timeout=TIMEOUT_S, stream=True) as response,
    ):
        if not 200 <= response.status_code < 300:
            raise failure(name, response.status_code)
        is_html = "html" in response.headers.get("Content-Type", "").lower()
        if is_html and LOG_IN_PAGE.search(next(response.iter_content(READ_BYTES), b"")):
            raise SetupError(f"{name} answers with a log-in page: check its url and credentials")
