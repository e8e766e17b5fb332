import json
import subprocess
import sys

from tests.support.needs import ROOT, program


def test_one_round_of_every_fault_loses_and_doubles_nothing():
    program("initdb")
    done = subprocess.run(
        [sys.executable, "-m", "tests.chaos", "10", "7"], cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert done.stdout, done.stderr
    outcome = json.loads(done.stdout)
    # How quickly it recovers is a figure of `make chaos`, and depends on the machine.
    assert [outcome[name] for name in ("lost", "doubled", "different", "unexpected answers", "faults")] == [
        0,
        0,
        0,
        0,
        7,
    ]
