"""What the browser tests do as a user would."""

import subprocess
from functools import cache

from tests.support.needs import ROOT, need, program
from tests.support.servers import PASSWORD

WEB = ROOT / "web"
INDEX = ROOT / "services/lungscreen_services/gateway/static/index.html"
LATENCY_MS = 150


def build_pages():
    """Unless they are newer than all their source."""
    need((WEB / "node_modules").is_dir(), "web/node_modules (`make pages` installs it)")
    changed = max(path.stat().st_mtime for path in (WEB / "src").rglob("*"))
    if not INDEX.exists() or INDEX.stat().st_mtime < changed:
        subprocess.run([program("npm"), "run", "build"], cwd=WEB, check=True)


class Network:
    """A page's network, which is always slow."""

    def __init__(self, page):
        self._session = page.context.new_cdp_session(page)
        self._session.send("Network.enable", {"maxTotalBufferSize": 0})
        self.restore()

    def _set(self, offline, latency_ms):
        conditions = {"offline": offline, "latency": latency_ms, "downloadThroughput": -1, "uploadThroughput": -1}
        self._session.send("Network.emulateNetworkConditions", conditions)

    def lose(self):
        self._set(True, LATENCY_MS)

    def restore(self, latency_ms=LATENCY_MS):
        self._set(False, latency_ms)


@cache
def _account(service, username, roles):
    service.log_in(username, *roles)


def log_in(page, service, address="/", username="reader", roles=("reader",)):
    """Without the log-in form. The user's full name is `Test <username>`."""
    _account(service, username, tuple(roles))
    assert page.request.post("/v1/session", data={"username": username, "password": PASSWORD}).ok
    page.goto(address)


def type_keys(page, *parts):
    """Key by key into whatever has the focus. A part such as `<Tab>` is that key."""
    for part in parts:
        if part.startswith("<") and part.endswith(">"):
            page.keyboard.press(part[1:-1], delay=40)
        else:
            page.keyboard.type(part, delay=40)


def check_accessibility(page):
    """axe-core's rules, in both themes."""
    if not page.evaluate("'axe' in window"):
        page.evaluate((WEB / "node_modules/axe-core/axe.min.js").read_text())
    violations = page.evaluate("""async () => {
        const { dataset } = document.documentElement;
        const flip = () => (dataset.theme = dataset.theme === "dark" ? "light" : "dark");
        const found = (await axe.run()).violations;
        flip();
        found.push(...(await axe.run({ runOnly: ["color-contrast"] })).violations);
        flip();
        return found.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
    }""")
    assert violations == []
