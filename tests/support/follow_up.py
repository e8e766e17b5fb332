"""Two visits of one real chest, with nodules put in, grown, added and removed."""

from dataclasses import replace

from lungscreen import find_nodules, segment_lungs
from lungscreen.follow_up.comparing import PriorExam
from lungscreen.imaging.dicom.writing import write_series
from lungscreen.imaging.phantom import Ball, add_balls
from lungscreen.imaging.studies import only_study
from lungscreen.pipeline.stages import Options, analyse
from tests.support.scans import Visit, free_places, nearest


class Trial:
    def __init__(self, volume, seed, slice_mm, backend, folder):
        own = [nodule.center_mm for nodule in find_nodules(volume)]
        places = free_places(volume, segment_lungs(volume), 10, seed, own, apart=28)
        kinds = [(4.5,), (5.5,), (6.5,), (9,), (13,), (12, -560), (14, -560, 5)]
        kept = [Ball(place, *kind) for place, kind in zip(places[3:], kinds, strict=True)]
        self.grown, self.added, self.removed = (Ball(place, 7) for place in places[:3])
        self.visit = Visit(volume, seed, slice_mm)

        def draft(scan, day, options):
            return analyse(
                only_study(write_series(scan, folder / day, day, StudyDate=day, PatientID="A")), options, backend
            )

        self.earlier, self.earlier_imagery = draft(
            add_balls(volume, [*kept, self.grown, self.removed]), "20240101", Options()
        )
        prior = PriorExam(self.earlier, self.earlier_imagery.region)
        scan = self.visit.scan(add_balls(volume, [*kept, replace(self.grown, diameter_mm=10), self.added]))
        self.later, self.later_imagery = draft(scan, "20250101", Options(prior_of=lambda _: (prior, [])))

        remaining = [then for then in self.earlier.nodules if not nearest([then], self.removed.center_mm)]
        self.pairs = [
            (then, nearest(self.later.nodules, self.visit.place(then.center_mm), 3 + then.mean_mm / 4))
            for then in remaining
        ]
        self.unchanged = [(then, now) for then, now in self.pairs if now and not nearest([then], self.grown.center_mm)]
