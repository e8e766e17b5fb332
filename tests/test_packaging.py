import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.needs import ROOT


def without_node(folder):
    """A PATH with all of the machine's programs but Node's."""
    folder.mkdir()
    programs = {path.name: path for place in ("/bin", "/usr/bin") for path in Path(place).iterdir()}
    for name in programs.keys() - {"node", "nodejs", "npm", "npx"}:
        (folder / name).symlink_to(programs[name])
    return str(folder)


def test_the_wheel_builds_without_node_and_works_outside_the_checkout(tmp_path, phantom_folder):
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, ROOT],
        env=os.environ | {"PATH": without_node(tmp_path / "bin")},
        check=True,
    )
    [wheel] = tmp_path.glob("lungscreen-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
        names = set(archive.namelist())
    static = "lungscreen_services/gateway/static"
    linked = re.findall(r'"/static/([^"]+)"', (tmp_path / "site" / static / "index.html").read_text())
    assert linked and {f"{static}/{name}" for name in [*linked, "licenses.md"]} <= names
    assert "lungscreen_services/platform/database/migrations/env.py" in names
    code = f"""
from lungscreen.inference.repository import shipped_models
from lungscreen_services.cli.main import main
assert shipped_models().is_relative_to({str(tmp_path)!r})
raise SystemExit(main(["run", {str(phantom_folder)!r}, "--out", "out"]))
"""
    subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")}, check=True
    )
    assert len(list(tmp_path.glob("out/*/report.pdf"))) == 1


def test_the_pages_lock_file_names_no_registry():
    assert '"resolved"' not in (ROOT / "web" / "package-lock.json").read_text()
