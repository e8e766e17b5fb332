"""Arrivals, edits, signatures, outcomes and purges in random order, with the workers at any point in between."""

import itertools

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from lungscreen_services.workflow.retention import KeptLungs, purge
from tests.support.clinic import scan

# As the images have them, and as they truly are. The first grows slowly; the second comes in 2025.
SENT = {"2024": (4.0,), "2025": (6.7, 5.0), "2026": (7.6, 5.0)}
CORRECTED_2024_MM = 5.5
YEARS = st.sampled_from(list(SENT))
EARLIER = st.sampled_from(list(SENT)[:2])
_patients = itertools.count(100)


class Programme(RuleBasedStateMachine):
    def __init__(self, clinic):
        super().__init__()
        self.clinic = clinic
        self.who = f"ORDER{next(_patients)}"
        self.ids = {}
        self.reports = {}
        self.pack_years = 0

    def state(self, year):
        return self.clinic.state(self.ids[year])

    def has(self, year, status):
        return year in self.ids and (state := self.state(year))["status"] == status and not state["images_removed"]

    def has_copies_under_way(self):
        return any(job.study_id not in self.ids.values() for job in self.clinic.due())

    def act(self, year, action, **body):
        state = self.state(year)
        return self.clinic.post(f"studies/{state['id']}/{action}", {"revision": state["revision"], **body})

    @initialize(year=YEARS)
    def begin(self, year):
        self.arrive(year)
        self.clinic.work()

    @rule(year=YEARS)
    def arrive(self, year):
        study_id = self.clinic.upload(scan(self.who, year, *SENT[year]))
        self.ids.setdefault(year, study_id)

    @rule(tasks=st.sampled_from([1, 3, 100, 100]))
    def work(self, tasks):
        self.clinic.work(tasks)

    @rule()
    def correct(self):
        if self.has("2024", "signed"):
            self.act("2024", "amend", reason="Measured again")
        if self.has("2024", "draft"):
            number = self.state("2024")["result"]["nodules"][0]["number"]
            sizes = dict.fromkeys(("long_mm", "short_mm"), CORRECTED_2024_MM)
            self.act("2024", "edits", edit={"action": "correct", "nodule": number, **sizes})

    @rule(year=EARLIER)
    def sign(self, year):
        earlier = (self.state(other)["stage"] for other in self.ids if other < year)
        if self.has(year, "draft") and not any(earlier) and not self.has_copies_under_way():
            number = self.act(year, "sign")["signed_reports"][-1]["number"]
            self.reports[year, number] = self.clinic.stored(self.ids[year], number)

    @rule(year=YEARS)
    def enter_a_fact(self, year):
        self.pack_years += 1
        if self.has(year, "draft"):
            self.act(year, "edits", edit={"action": "history", "pack_years": self.pack_years})
        else:
            self.clinic.post("patients", [{"id": self.who, "pack_years": self.pack_years}])

    @rule()
    def record_the_outcome(self):
        ref = self.state(next(iter(self.ids)))["patient_ref"]
        self.clinic.post(f"patients/{ref}/outcomes", {"outcome": "benign", "on": "2025-06-01"})

    @precondition(lambda self: self.reports)
    @rule()
    def purge(self):
        purge(self.clinic.runtime, "test", 0, KeptLungs.NONE)

    @invariant()
    def signed_reports_never_change(self):
        assert {key: self.clinic.stored(self.ids[key[0]], key[1]) for key in self.reports} == self.reports

    def finish(self):
        """Whatever is still to do. An exam that comes again is a copy, and restores what was purged."""
        for year in SENT:
            if year not in self.ids or self.state(year)["images_removed"]:
                self.arrive(year)
        for step in (self.correct, self.correct, lambda: self.sign("2024"), lambda: self.sign("2025")):
            self.clinic.work()
            step()
        self.record_the_outcome()
        self.clinic.work()

    def teardown(self):
        if not self.ids:
            return
        self.finish()
        self.signed_reports_never_change()
        result = self.state("2026")["result"]
        histories = {n["center_mm"][0]: [then["mean_mm"] for then in n["history"]] for n in result["nodules"]}
        assert histories == {20: [CORRECTED_2024_MM, 6.7], 65: [5.0]}
        assert (result["lung_rads"]["category"], result["comparison"]["signed"]) == ("4B", True)
        assert (result["patient"]["pack_years"], len(result["notes"])) == (self.pack_years or None, 1)
        places = {(n["number"], n["center_mm"][0]) for year in SENT for n in self.state(year)["result"]["nodules"]}
        assert places == {(1, 20), (2, 65)}
        assert len(self.clinic.post("worklist", {"search": self.who})["studies"]) == len(SENT)
        assert self.clinic.lists(self.who) == [("awaiting_report", self.state("2025")["id"])]


def test_the_end_does_not_depend_on_the_order(clinic):
    run_state_machine_as_test(lambda: Programme(clinic), settings=settings(max_examples=10, stateful_step_count=20))
