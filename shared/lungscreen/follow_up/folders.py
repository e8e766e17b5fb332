"""Earlier exams in a folder that `lungscreen run` wrote."""

from collections import defaultdict
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from lungscreen.errors import InputError
from lungscreen.follow_up.comparing import PriorExam
from lungscreen.follow_up.identity import choose_prior
from lungscreen.nodules.imagery import load_imagery
from lungscreen.records import Refusal, Result

IMAGERY_FOLDER = "imagery"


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

    def prior_of(self, result: Result) -> tuple[PriorExam | None, list[str]]:
        """The exam to compare with, and why any others with the patient's ID were not used."""
        known = self._by_patient[result.patient.id]
        index, reasons = choose_prior(result, [earlier for earlier, _ in known])
        if index is None:
            return None, reasons
        earlier, folder = known[index]
        return PriorExam(earlier, load_imagery(folder / IMAGERY_FOLDER, earlier).region), reasons
