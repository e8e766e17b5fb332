"""Earlier exams in a folder that `lungscreen run` wrote."""

from collections import defaultdict
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from lungscreen.errors import InputError
from lungscreen.follow_up.comparing import PriorExam
from lungscreen.follow_up.identity import choose_priors
from lungscreen.follow_up.matching import OtherExam
from lungscreen.nodules.imagery import REGION_FILE, Imagery, Region, load_imagery, load_region
from lungscreen.records import Refusal, Result

IMAGERY_FOLDER = "imagery"


def _region(folder: Path) -> Region | None:
    imagery = folder / IMAGERY_FOLDER
    return load_region(imagery) if (imagery / REGION_FILE).exists() else None


class PriorFolder:
    def __init__(self, folder: Path) -> None:
        self._by_patient: dict[str | None, list[tuple[Result, Path]]] = defaultdict(list)
        files = sorted([*folder.glob("result.json"), *folder.glob("*/result.json")])
        if not files:
            raise InputError(f"{folder} holds no results: --prior takes a folder that an earlier run wrote with --out")
        reader: TypeAdapter[Result | Refusal] = TypeAdapter(Result | Refusal)
        for file in files:
            try:
                result = reader.validate_json(file.read_bytes())
            except (OSError, ValidationError) as error:
                raise InputError(f"{file} is damaged, or was written by a newer version") from error
            if isinstance(result, Result):
                self.add(result, file.parent)

    def add(self, result: Result, folder: Path) -> None:
        known = self._by_patient[result.patient.id]
        known[:] = [*(entry for entry in known if entry[0].study_uid != result.study_uid), (result, folder)]

    def _earlier(self, result: Result) -> tuple[list[tuple[Result, Path]], list[str]]:
        known = self._by_patient[result.patient.id]
        indices, reasons = choose_priors(result, [earlier for earlier, _ in known])
        return [known[index] for index in indices], reasons

    def prior_of(self, result: Result) -> tuple[PriorExam | None, list[str]]:
        """The exam to compare with, and why any others with the patient's ID were not used."""
        exams, reasons = self._earlier(result)
        if not exams:
            return None, reasons
        earlier, folder = exams[0]
        return PriorExam(earlier, load_region(folder / IMAGERY_FOLDER)), reasons

    def compared_with(self, result: Result) -> tuple[Result, Imagery] | None:
        """The exam that a result was compared with."""
        exams = self._earlier(result)[0]
        if not result.comparison or not exams:
            return None
        earlier, folder = exams[0]
        return earlier, load_imagery(folder / IMAGERY_FOLDER, earlier)

    def others_of(self, result: Result) -> list[OtherExam]:
        """The patient's earlier exams beside the prior."""
        return [OtherExam(exam, partial(_region, folder)) for exam, folder in self._earlier(result)[0][1:]]
