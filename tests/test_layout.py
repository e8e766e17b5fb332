import ast

from lungscreen_services.runtime.settings import Settings
from lungscreen_services.runtime.stages import QUEUES
from tests.support.needs import ROOT


def imports(folder):
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def test_the_library_knows_no_service_queue_database_or_web_framework():
    used = {name.split(".")[0] for name in imports(ROOT / "shared" / "lungscreen")}
    assert "numpy" in used and not used & {
        "lungscreen_services",
        "celery",
        "redis",
        "sqlalchemy",
        "fastapi",
        "starlette",
    }


def test_no_service_imports_another():
    for service in (*QUEUES, "gateway", "receiver", "delivery", "consumer", "runtime"):
        names = imports(ROOT / "services" / "lungscreen_services" / service)
        assert {name.split(".")[1] for name in names if name.startswith("lungscreen_services.")} <= {service, "runtime"}


def test_every_setting_is_in_the_docs():
    docs = (ROOT / "docs" / "settings.md").read_text()
    assert [name for name in Settings.model_fields if f"`LUNGSCREEN_{name.upper()}`" not in docs] == []
