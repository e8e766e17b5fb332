import os
import subprocess
import sys
import zipfile

from tests.support.needs import ROOT


def test_the_wheel_works_outside_the_checkout_models_and_pages_included(tmp_path, phantom_folder):
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True
    )
    [wheel] = tmp_path.glob("lungscreen-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
        names = set(archive.namelist())
    assert {"lungscreen_services/gateway/static/index.html", "lungscreen_services/runtime/migrations/env.py"} <= names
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
