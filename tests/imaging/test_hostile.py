"""Damaged and oversized input ends in a refusal: quickly, in little memory, and never in another exception."""

import contextlib
import struct
import subprocess
import sys
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lungscreen.errors import LungscreenError
from lungscreen.imaging.studies import find_studies
from lungscreen.nodules.annotations import read_annotations
from lungscreen.tables.patients import read_patients
from lungscreen_services.platform.config.site import load_site
from tests.support.scans import save, small_series
from tests.support.servers import zipped

CAPPED = """
import resource, sys
from lungscreen import read_volume
from lungscreen.errors import RefusedError
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 2**29,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (40, 40))
for path in sys.argv[1:]:
    try:
        read_volume(path)
    except RefusedError as error:
        print(error)
"""
# Where, as a share of the length, and what to write there. Nothing cuts the file off.
damage = st.lists(st.tuples(st.floats(0, 1), st.binary(max_size=4) | st.just(b"\xff" * 4)), min_size=1, max_size=4)


def damaged(data, changes):
    for share, new in changes:
        at = int(share * len(data))
        data = data[:at] + new + (data[at + len(new) :] if new else b"")
    return data


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    return save(small_series(), tmp_path_factory.mktemp("series"))


@settings(max_examples=300)
@given(damage, st.booleans())
def test_a_damaged_slice_or_zip(series, tmp_path_factory, changes, as_zip):
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(damaged(zipped(series) if as_zip else (series / "0.dcm").read_bytes(), changes))
    studies = find_studies([path, *(() if as_zip else sorted(series.iterdir())[1:])])
    assert studies
    for study in studies:
        with contextlib.suppress(LungscreenError):
            assert study.read().hu.shape[1:] <= (12, 10)


@pytest.mark.parametrize(
    ("read", "sample"),
    [
        (read_patients, b"patient_id,age,birth_date,sex\n1,60,1960-01-30,F\n"),
        (read_annotations, b"x,y,z,patient_id\n1.5,2,3,A\n"),
        (read_annotations, "scans/LIDC-IDRI-0001-readers/seg_0.dcm"),
        (load_site, b'ae_title = "A"\n[receiver]\ncallers = ["B@10.0.0.0/8"]\n'),
    ],
)
@given(changes=damage)
def test_a_damaged_table_seg_or_site_file(data, tmp_path_factory, read, sample, changes):
    path = tmp_path_factory.getbasetemp() / "damaged"
    sample = sample if isinstance(sample, bytes) else (data / sample).read_bytes()
    path.write_bytes(damaged(sample[:8000], changes) + sample[8000:])
    try:
        assert read(path) is not None
    except LungscreenError as error:
        assert len(str(error)) > 10


def test_bombs_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    start = bytes(128) + b"DICM"

    def bomb(name, head, filling, mebibytes=600):
        with (
            zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open("a", "w") as member,
        ):
            member.writelines([head, *[filling * (2**20 // len(filling))] * mebibytes])
        return tmp_path / name

    sequence = struct.pack("<HHI", 8, 0x1140, 2**32 - 1)
    with zipfile.ZipFile(tmp_path / "claims.zip", "w") as archive:
        archive.writestr("a", b"")
        archive.filelist[0].file_size = 2**36
    with zipfile.ZipFile(tmp_path / "many.zip", "w") as archive:
        for number in range(100_001):
            archive.writestr(str(number), b"")
    huge = small_series()
    for dataset in huge:
        dataset.Rows = dataset.Columns = 19_000
    paths = {
        bomb("zeros.zip", start, b"\0"): "header",
        bomb("one-value.zip", start + struct.pack("<HHI", 8, 0x1030, 2**31), b"a"): "header",
        bomb("items.zip", start + sequence, struct.pack("<HHI", 0xFFFE, 0xE000, 0)): "header",
        bomb("nested.zip", start, sequence + struct.pack("<HHI", 0xFFFE, 0xE000, 2**32 - 1), 1): "header",
        tmp_path / "claims.zip": "limit of 32 GiB",
        tmp_path / "many.zip": "limit is 100,000",
        save(huge, tmp_path / "huge"): "limit",
    }
    done = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    for cause, line in zip(paths.values(), done.stdout.splitlines(), strict=True):
        assert cause in line
