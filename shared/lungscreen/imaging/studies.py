"""Sorting a heap of files into studies."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydicom import uid

from lungscreen.errors import RefusedError
from lungscreen.identifiers import derived_uid
from lungscreen.imaging.dicom.description import describe_exam, total_dlp
from lungscreen.imaging.dicom.headers import (
    CT_CLASSES,
    MAGIC_BYTES,
    PARSE_ERRORS,
    Instance,
    looks_like_dicom,
    quietly,
    read_header,
    read_instance,
)
from lungscreen.imaging.dicom.series_choice import Series, rank_series
from lungscreen.imaging.dicom.stacking import read_stack
from lungscreen.imaging.nifti import is_nifti, nifti_stem, read_nifti
from lungscreen.imaging.sources import ZIP_MAGIC, Files, Source, walk
from lungscreen.imaging.volume import Volume
from lungscreen.records import Exam, PassedOver, Patient

DAMAGED_HEADER = "a DICOM file is truncated or damaged: its header cannot be read"
NOTHING_FOUND = "no CT was found: there are no DICOM images or NIfTI files, other than scouts and screenshots"


@dataclass(frozen=True)
class Study:
    """What ingest knows: the series worth trying, best first, or a NIfTI file, or why there is neither."""

    uid: str
    origin: Path
    patient: Patient = field(default_factory=Patient)
    exam: Exam = field(default_factory=Exam)
    series: tuple[Series, ...] = ()
    nifti: Source | None = None
    passed_over: tuple[PassedOver, ...] = ()
    refusal: str | None = None

    @property
    def folder_name(self) -> str:
        """The UID where it is safe as a file name."""
        return self.uid if re.fullmatch(r"[0-9][0-9.]{0,127}", self.uid) else derived_uid(self.uid.encode())

    def relocated(self, move: Callable[[Path], Path]) -> "Study":
        """The same study with each of its files at another path."""

        def moved(source: Source) -> Source:
            return replace(source, path=move(source.path))

        series = []
        for one in self.series:
            frames = tuple(replace(frame, source=moved(frame.source)) for frame in one.stack.frames)
            series.append(replace(one, stack=replace(one.stack, frames=frames)))
        return replace(self, origin=move(self.origin), series=tuple(series), nifti=self.nifti and moved(self.nifti))

    def read(self, series: Series | None = None) -> Volume:
        if self.refusal:
            raise RefusedError(self.refusal)
        if self.nifti:
            return read_nifti(self.nifti)
        with Files() as files:
            return read_stack(files, (series or self.series[0]).stack)


def _refused(path: Path, reason: str) -> Study:
    return Study(derived_uid(bytes(path.absolute()) + reason.encode()), path, refusal=reason)


def _accompanies_a_study(file: Instance) -> bool:
    """Scouts, screenshots, reports and segmentations travel with scans and are not studies of their own."""
    secondary = file.sop_class_uid.startswith((uid.SecondaryCaptureImageStorage, uid.SegmentationStorage))
    return not file.fault and (secondary or not file.is_image or "LOCALIZER" in file.image_type)


def _has_a_class(file: Instance) -> bool:
    """A standard one, or a private one as vendors' index files have. A file cut off early has neither."""
    return bool(uid.UID(file.sop_class_uid).keyword) or file.sop_class_uid.startswith("1.3.")


class _Sorter:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.finished: list[Study] = []
        self.instances: dict[str, list[Instance]] = defaultdict(list)
        self.unreadable: dict[Path, str] = {}  # by folder
        self.found = 0

    def add(self, source: Source) -> None:
        start = b""
        try:
            with self.files.open(source) as stream:
                start = stream.read(MAGIC_BYTES)
                if is_nifti(source.name):
                    digest = hashlib.file_digest(stream, "sha256").digest()  # type: ignore[call-overload]
                    study_uid = derived_uid(source.name.encode(errors="replace") + start + digest)
                    self._finish(Study(study_uid, source.path, Patient(id=nifti_stem(source.name)), nifti=source))
                elif looks_like_dicom(start):
                    self._add_instance(read_instance(stream, source), has_preamble=start.endswith(b"DICM"))
                elif start.startswith(ZIP_MAGIC):
                    self._add_zip(source)
        except RefusedError as error:
            self._finish(_refused(source.path, str(error)))
        except PermissionError:
            self._note_unreadable(source, "a file cannot be opened: permission denied")
        except PARSE_ERRORS:
            # Without the preamble, a file that does not parse only happened to start like DICOM.
            if start.endswith(b"DICM") or not looks_like_dicom(start):
                self._note_unreadable(source, DAMAGED_HEADER)

    def _finish(self, study: Study) -> None:
        self.finished.append(study)
        self.found += 1

    def _note_unreadable(self, source: Source, reason: str) -> None:
        self.unreadable[source.folder] = reason
        self.found += 1

    def _add_zip(self, source: Source) -> None:
        if source.member is None:
            for member in self.files.members(source.path):
                self.add(member)
        elif source.name.lower().endswith(".zip"):
            raise RefusedError("a zip lies inside the zip: unpack the outer one first")

    def _add_instance(self, file: Instance, has_preamble: bool) -> None:
        if file.study_uid and file.series_uid and (file.is_image or not file.fault):
            self.instances[file.study_uid].append(file)
            self.found += not _accompanies_a_study(file)
        elif file.is_image and file.sop_class_uid in CT_CLASSES:
            self._note_unreadable(file.source, "a CT image has no StudyInstanceUID or SeriesInstanceUID")
        elif file.fault or (has_preamble and not file.study_uid and not _has_a_class(file)):
            self._note_unreadable(file.source, DAMAGED_HEADER)

    def studies(self) -> Iterator[Study]:
        scans = {key: files for key, files in self.instances.items() if not all(map(_accompanies_a_study, files))}
        owners = defaultdict(set)
        for study_uid, members in scans.items():
            for file in members:
                if not _accompanies_a_study(file):
                    owners[file.source.folder].add(study_uid)
        # A file that cannot say whose it is counts against the only study in its folder, or else stands alone.
        damage = {}
        for folder, reason in self.unreadable.items():
            if len(owners[folder]) == 1:
                damage[owners[folder].pop()] = reason
            else:
                self.finished.append(_refused(folder, reason))
        for study_uid, members in scans.items():
            yield _dicom_study(self.files, study_uid, members, damage.get(study_uid))
        yield from {study.uid: study for study in self.finished}.values()


def _dicom_study(files: Files, study_uid: str, members: list[Instance], damage: str | None) -> Study:
    images = [file for file in members if not _accompanies_a_study(file)]
    origin = images[0].source.folder if len(images) > 1 and images[0].source.member is None else images[0].source.path
    if len({file.patient_id for file in images}) > 1:
        return Study(study_uid, origin, refusal="the images of one study carry different patient IDs")
    by_series = defaultdict(list)
    for file in members:
        by_series[file.series_uid].append(file)
    try:
        with files.open(images[0].source) as stream:
            patient, exam = describe_exam(read_header(stream)[0])
        for report in (file for file in members if file.sop_class_uid == uid.XRayRadiationDoseSRStorage):
            with files.open(report.source) as stream:
                exam = exam.changed(dlp_mgy_cm=total_dlp(read_header(stream)[0]) or exam.dlp_mgy_cm)
        usable, passed_over = rank_series(files, by_series)
    except PARSE_ERRORS:
        return Study(study_uid, origin, refusal=DAMAGED_HEADER)
    refusal = damage
    if not any(file.sop_class_uid in CT_CLASSES for file in images):
        modality = images[0].modality if re.fullmatch(r"[A-Z]{2,8}", images[0].modality) else "unknown"
        refusal = f"the study is not a CT: its modality is {modality}"
    elif not usable and not damage:
        refusal = f"no series can be screened: {'; '.join(dict.fromkeys(series.reason for series in passed_over))}"
    return Study(study_uid, origin, patient, exam, tuple(usable), None, tuple(passed_over), refusal)


def find_studies(paths: Iterable[Path], skip: Collection[Path] = ()) -> list[Study]:
    """Every study under the paths. What cannot be screened comes back as a study with a refusal; nothing raises."""
    with Files() as files, quietly():
        sorter, empty = _Sorter(files), []
        for path in paths:
            before = sorter.found
            try:
                for file in walk(path, skip):
                    sorter.add(Source(file))
            except RefusedError as error:
                sorter.finished.append(_refused(path, str(error)))
                continue
            if sorter.found == before:
                empty.append(path)
        studies = list(sorter.studies())
    # Among single files, as a shell's wildcard gives them, one that is no image is a stray.
    loose_slices = {file.source.path.parent for members in sorter.instances.values() for file in members if file.frames}
    return studies + [
        _refused(path, NOTHING_FOUND) for path in empty if path.is_dir() or path.parent not in loose_slices
    ]


def only_study(path: str | Path) -> Study:
    studies = find_studies([Path(path)])
    usable = [study for study in studies if not study.refusal]
    if len(usable) > 1:
        raise RefusedError(f"the path holds {len(usable)} studies: name one, or use `lungscreen run` for all of them")
    return (usable or studies)[0]


def read_volume(path: str | Path) -> Volume:
    """The best CT series of the one study at a path: a folder, a zip, a multi-frame file or a NIfTI."""
    return only_study(path).read()
