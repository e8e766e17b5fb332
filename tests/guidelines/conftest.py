from datetime import date

import pytest
from dateutil.relativedelta import relativedelta

from lungscreen.follow_up.tracks import measurement_of
from lungscreen.guidelines.policy import Policy
from lungscreen.guidelines.stage import add_guideline
from lungscreen.records import Exam, HsnetScores, Nodule, Result, SccnnScores
from lungscreen.records.sizes import sphere_mm3


@pytest.fixture(scope="session")
def ball():
    def make(mm, spiculation=0.1, **fields):
        axis = ((0, 0, 0), (mm, 0, 0))
        plain = {
            "center_mm": (0, 0, 0),
            "long_mm": mm,
            "short_mm": mm,
            "mean_mm": mm,
            "long_axis_mm": axis,
            "short_axis_mm": axis,
        }
        plain |= {
            "volume_mm3": sphere_mm3(mm),
            "mean_hu": -50,
            "core_mm": 0,
            "core_volume_mm3": 0,
            "type": "solid",
            "lobe": "RLL",
        }
        hsnet = HsnetScores(malignancy=0.2, calcification=0, margin=0.9, subtlety=0.9, texture=0.9, sphericity=0.9)
        sccnn = SccnnScores(malignancy=0.2, lobulation=0.1, spiculation=spiculation, subtlety=0.9)
        return Nodule(**plain | {"hsnet": hsnet, "sccnn": sccnn, "suspicion": 0.2, "score": 0.99} | fields)

    return make


@pytest.fixture(scope="session")
def scored():
    """An exam of these nodules. `before` holds the first one's earlier selves, by the months since."""

    def score(*nodules, guideline="lung-rads", before=None, **fields):
        today, history = date(2025, 3, 10), []
        for months, then in (before or {}).items():
            exam = Exam(date=today - relativedelta(months=months))
            earlier = add_guideline(Result(study_uid="0", exam=exam, nodules=[then.changed(history=history)]), Policy())
            history = [*history, measurement_of(earlier.nodules[0], earlier)]
        listed = [n.changed(number=i + 1, history=[] if i else history) for i, n in enumerate(nodules)]
        result = Result(study_uid="1", exam=Exam(date=today), nodules=listed, **fields)
        return add_guideline(result, Policy(guideline=guideline))

    return score
