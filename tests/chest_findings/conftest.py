import pytest

from lungscreen.anatomy.chest import Chest
from lungscreen.anatomy.lobes import Lobes
from lungscreen.chest_findings.measuring import add_chest_findings
from lungscreen.imaging.studies import only_study
from lungscreen.nodules.imagery import Region
from lungscreen.records import Result


class Measured:
    """A real chest whose anatomy is found once, and whose pixels a test may then change."""

    def __init__(self, volume, backend):
        chest = Chest.of(volume, backend)
        self.region = Region.cut(volume, chest.lungs.sides)
        self.volume = self.region.volume
        self.organs = chest.lungs.anatomy.organs
        self.lobes = Lobes.of(chest.lungs.sides, chest.windowed, backend)
        self.result = self.with_pixels(self.volume)

    def with_pixels(self, volume, **fields):
        return add_chest_findings(Result(study_uid="1", **fields), volume, self.organs, self.lobes)


@pytest.fixture(scope="package")
def measured(data, backend):
    chests = {}

    def of(name):
        if name not in chests:
            chests[name] = Measured(only_study(data / "series" / name / "images.zip").read(), backend)
        return chests[name]

    return of
