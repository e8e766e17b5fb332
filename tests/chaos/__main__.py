"""`make chaos`: python -m tests.chaos [STUDIES [SEED]]. Prints the outcome; ends with 1 if a promise broke."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
PRIVATE_MOUNTS = ["unshare", "--mount"]

# Root can have a disk of its own to fill, which no other process sees.
if (
    "CHAOS_MOUNTS" not in os.environ
    and not subprocess.run([*PRIVATE_MOUNTS, "true"], capture_output=True, check=False).returncode
):
    os.execvpe(
        "unshare",
        [*PRIVATE_MOUNTS, sys.executable, "-m", "tests.chaos", *sys.argv[1:]],
        os.environ | {"CHAOS_MOUNTS": "1"},
    )

from tests.chaos.storm import RECOVERY_SECONDS, weather  # noqa: E402

studies, seed = map(int, [*sys.argv[1:], *("200", "1")[len(sys.argv) - 1 :]])
with tempfile.TemporaryDirectory() as folder:
    (data := Path(folder, "data")).mkdir()
    if "CHAOS_MOUNTS" in os.environ:
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", f"size={1000 + 10 * studies}m,mode=700", "none", data], check=False
        )
    try:
        outcome = weather(Path(folder), studies, seed)
    except BaseException:
        print(*(path.read_text()[-5000:] for path in Path(folder).glob("serve.log")), file=sys.stderr)
        raise
    finally:
        if os.path.ismount(data):
            subprocess.run(["umount", "--lazy", data], check=True)
print(json.dumps(outcome, indent=1))
is_slow = max(outcome["slowest recovery, s"].values()) > RECOVERY_SECONDS
sys.exit(is_slow or any(outcome[count] for count in ("lost", "doubled", "different", "unexpected answers")))
