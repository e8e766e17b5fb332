import ast
from collections import defaultdict
from graphlib import TopologicalSorter

import pytest

from lungscreen_services.platform.config.settings import Settings
from tests.support.needs import ROOT

PACKAGES = {"lungscreen": ROOT / "shared", "lungscreen_services": ROOT / "services"}
# From the top down. A folder may import from its own line and from those below it.
LAYERS = {
    "lungscreen": [
        "__init__ training",
        "api",
        "pipeline",
        "review",
        "reporting",
        "risk guidelines",
        "follow_up chest_findings",
        "nodules anatomy",
        "radiomics inference",
        "imaging tables",
        "records errors files identifiers version",
    ],
    "lungscreen_services": [
        "__init__ __main__ cli launcher",
        "gateway workers receiver consumer delivery",
        "workflow",
        "platform",
    ],
}


def modules(package):
    root = PACKAGES[package]
    for path in (root / package).rglob("*.py"):
        yield ".".join(path.relative_to(root).with_suffix("").parts), ast.parse(path.read_text())


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def folder_imports(package):
    used = defaultdict(set)
    for module, tree in modules(package):
        folder = module.split(".")[1]
        used[folder] |= {name.split(".")[1] for name in imports(tree) if name.startswith(f"{package}.")} - {folder}
    return used


def test_the_library_knows_no_service_queue_database_or_web_framework():
    used = {name.split(".")[0] for _, tree in modules("lungscreen") for name in imports(tree)}
    assert "numpy" in used
    assert not used & {"lungscreen_services", "celery", "redis", "sqlalchemy", "fastapi", "starlette"}


@pytest.mark.parametrize("package", PACKAGES)
def test_imports_run_down_the_layers(package):
    depth = {folder: line for line, folders in enumerate(LAYERS[package]) for folder in folders.split()}
    used = folder_imports(package)
    assert [(folder, other) for folder in used for other in used[folder] if depth[other] < depth[folder]] == []
    TopologicalSorter(used).prepare()


@pytest.mark.parametrize("package", PACKAGES)
def test_no_modules_import_each_other_in_a_circle(package):
    graph = {module: set(imports(tree)) for module, tree in modules(package)}
    assert set(graph) <= set(TopologicalSorter(graph).static_order())


def test_no_service_imports_another():
    services = set(LAYERS["lungscreen_services"][1].split())
    used = folder_imports("lungscreen_services")
    assert {service: used[service] & services for service in services} == {service: set() for service in services}


def test_no_class_name_means_two_things():
    homes = defaultdict(list)
    for module, tree in (*modules("lungscreen"), *modules("lungscreen_services")):
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(module)
    assert {name: places for name, places in homes.items() if len(places) > 1} == {}


def test_every_setting_is_in_the_docs():
    docs = (ROOT / "docs" / "settings.md").read_text()
    assert [name for name in Settings.model_fields if f"`LUNGSCREEN_{name.upper()}`" not in docs] == []
