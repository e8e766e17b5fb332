"""`make bench`: each figure beside its peer or yardstick, from one run. Name parts to run only those."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import sys
import tempfile
from pathlib import Path

from lungscreen_services.cli.terminal import print_table
from tests.benchmarks import follow_up, networks, scale, speed

PARTS = {
    "scans": speed.scans,
    "radiomics": speed.radiomics,
    "networks": networks.efficiency,
    "features": speed.features,
    "service": speed.service,
    "backlog": scale.backlog,
    "worklist": scale.worklist,
    "memory": scale.memory,
    "training": speed.training,
    "follow-up": follow_up.accuracy,
}

with tempfile.TemporaryDirectory() as folder:
    for name in sys.argv[1:] or PARTS:
        print_table((name, "Ours", "Against"), list(PARTS[name](Path(folder))))
