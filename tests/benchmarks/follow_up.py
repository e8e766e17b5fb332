from lungscreen import read_volume
from lungscreen.inference.backend import open_backend
from tests.support.follow_up import Trial
from tests.support.needs import DATA
from tests.support.scans import nearest

SCANS = [DATA / "scans" / "LIDC-IDRI-0001", DATA / "scans" / "LIDC-IDRI-0003", *sorted(DATA.glob("volumes/*"))]


def accuracy(folder):
    """Each whole scan, against a thin and a thick later visit made from it."""
    backend, matched, changes, growing, events = open_backend(), [], [], [], []
    for index, path in enumerate(SCANS):
        for visit, slice_mm in enumerate((1.25, 2.5)):
            trial = Trial(read_volume(path), 200 + 2 * index + visit, slice_mm, backend, folder / f"{index}-{visit}")
            matched += [bool(now) and now.track_uid == then.track_uid for then, now in trial.pairs]
            changes += [abs(now.mean_mm - then.mean_mm) for then, now in trial.unchanged]
            growing += [now.change == "growing" for _, now in trial.unchanged]
            grown, added = (
                nearest(trial.later.nodules, trial.visit.place(ball.center_mm)) for ball in (trial.grown, trial.added)
            )
            resolved = nearest([old.history[-1] for old in trial.later.resolved], trial.removed.center_mm)
            events += [bool(grown) and grown.change == "growing", bool(added) and added.change == "new", bool(resolved)]
    yield "Nodules matched", f"{sum(matched)} of {len(matched)}", ""
    yield "Unchanged nodules called growing", f"{sum(growing)} of {len(growing)}", ""
    yield (
        "Their change in size: mean; largest",
        f"{sum(changes) / len(changes):.2f}; {max(changes):.1f} mm",
        "growth is over 1.5 mm",
    )
    yield "Grown, added and removed nodules called so", f"{sum(events)} of {len(events)}", ""
