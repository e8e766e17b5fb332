"""Sorting a heap of files into studies."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Annotated

from pydantic import AliasChoices, Field
from pydicom import uid

from lungscreen.errors import RefusedError
from lungscreen.identifiers import derived_uid
from lungscreen.imaging.dicom.description import describe_exam, total_dlp
from lungscreen.imaging.dicom.headers import (
    CAPTURE_CLASSES,
    MAGIC_BYTES,
    PARSE_ERRORS,
    Instance,
    looks_like_dicom,
    quietly,
    read_header,
    read_instance,
)
from lungscreen.imaging.dicom.identity import by_series, by_study
from lungscreen.imaging.dicom.series_choice import MIN_CAPTURED_SLICES, Series, rank_series
from lungscreen.imaging.dicom.stacking import read_stack
from lungscreen.imaging.sources import Files, Source, is_archive, walk
from lungscreen.imaging.unread import ARCHIVE_ENDINGS, GZIPPED_DICOM, is_compressed_dicom, is_raw_data, why_unread
from lungscreen.imaging.volume import Volume
from lungscreen.imaging.volume_files import DATA_ENDING, data_file, format_of, read_volume_file, volume_stem
from lungscreen.records import Exam, PassedOver, Patient

DAMAGED_HEADER = "a DICOM file is truncated or damaged: its header cannot be read"
NOTHING_FOUND = "no CT was found: there is no DICOM, NIfTI, MetaImage or NRRD image, other than scouts and screenshots"
NO_GEOMETRY = "the images are secondary captures without a CT's position, pixel spacing and rescale"
SEGMENTATION_ENDINGS = (".seg.nrrd", ".seg.nhdr")
NO_HEADER = "a raw data file has no header (.mhd or .nhdr) that names it"


@dataclass(frozen=True)
class Study:
    """What ingest knows: the series worth trying, best first, or a volume file, or why there is neither."""

    uid: str
    origin: Path
    patient: Patient = field(default_factory=Patient)
    exam: Exam = field(default_factory=Exam)
    series: tuple[Series, ...] = ()
    volume_file: Annotated[Source | None, Field(validation_alias=AliasChoices("volume_file", "nifti"))] = None
    passed_over: tuple[PassedOver, ...] = ()
    refusal: str | None = None
    data_file: Source | None = None  # when the volume file is only a header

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
        return replace(
            self,
            origin=move(self.origin),
            series=tuple(series),
            volume_file=self.volume_file and moved(self.volume_file),
            data_file=self.data_file and moved(self.data_file),
        )

    def read(self, series: Series | None = None) -> Volume:
        if self.refusal:
            raise RefusedError(self.refusal)
        if self.volume_file:
            return read_volume_file(self.volume_file, self.data_file)
        with Files() as files:
            return read_stack(files, (series or self.series[0]).stack)


def _refused(path: Path, reason: str) -> Study:
    return Study(derived_uid(bytes(path.absolute()) + reason.encode()), path, refusal=reason)


def _refused_file(source: Source, reason: str) -> Study:
    """One in an archive is told from the others by its name."""
    study = _refused(source.path, reason)
    if source.member is None:
        return study
    name = DATA_ENDING.sub("", volume_stem(source.name) or source.name)
    return replace(study, uid=derived_uid(f"{study.uid} {source.member}".encode()), patient=Patient(id=name))


def _accompanies_a_study(file: Instance) -> bool:
    """Scouts, screenshots, reports and segmentations travel with scans and are not studies of their own."""
    secondary = file.sop_class_uid.startswith((uid.SecondaryCaptureImageStorage, uid.SegmentationStorage))
    return not (file.fault or file.frames) and (secondary or not file.is_image or "LOCALIZER" in file.image_type)


def _has_a_class(file: Instance) -> bool:
    """A standard one, or a private one as vendors' index files have. A file cut off early has neither."""
    return bool(uid.UID(file.sop_class_uid).keyword) or file.sop_class_uid.startswith("1.3.")


def _without_screenshots(members: list[Instance]) -> list[Instance]:
    """A few secondary captures are no slices, though they may have a position."""
    if sum(len(file.frames) for file in members if file.sop_class_uid in CAPTURE_CLASSES) >= MIN_CAPTURED_SLICES:
        return members
    return [replace(file, frames=()) if file.sop_class_uid in CAPTURE_CLASSES else file for file in members]


def _is_captured_scan(members: list[Instance]) -> bool:
    """Too many pictures in one series to be screenshots."""
    pictures = Counter(file.series_uid for file in members if file.sop_class_uid in CAPTURE_CLASSES)
    return max(pictures.values(), default=0) >= 4 * MIN_CAPTURED_SLICES


class _Sorter:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.finished: list[Study] = []
        self.instances: list[Instance] = []
        self.unreadable: dict[Path, str] = {}  # by folder
        self.raw_files: list[Source] = []
        self.found = 0

    def add(self, source: Source) -> None:
        start = b""
        try:
            with self.files.open(source) as stream:
                start = stream.read(MAGIC_BYTES)
                if start.endswith(b"DICM"):
                    self._add_instance(read_instance(stream, source), has_preamble=True)
                elif format_of(stream, source.name):
                    self._add_volume_file(source, stream)
                elif is_archive(stream):
                    self._add_archive(source)
                elif is_raw_data(stream, source.name):
                    self.raw_files.append(source)
                elif looks_like_dicom(start):
                    self._add_instance(read_instance(stream, source), has_preamble=False)
                elif is_compressed_dicom(stream):
                    self._finish(_refused(source.folder, GZIPPED_DICOM))  # once for the folder, not for each slice
                elif reason := why_unread(stream, source.name):
                    self._finish(_refused_file(source, reason))
        except RefusedError as error:
            self._finish(_refused_file(source, str(error)))
        except PermissionError:
            self._note_unreadable(source, "a file cannot be opened: permission denied")
        except PARSE_ERRORS:
            if volume_stem(source.name):
                self._finish(_refused_file(source, "the file is truncated or damaged"))
            # Without the preamble, a file that does not parse only happened to start like DICOM.
            elif start.endswith(b"DICM") or not looks_like_dicom(start):
                self._note_unreadable(source, DAMAGED_HEADER)

    def _finish(self, study: Study) -> None:
        self.finished.append(study)
        self.found += 1

    def _note_unreadable(self, source: Source, reason: str) -> None:
        self.unreadable[source.folder] = reason
        self.found += 1

    def _add_archive(self, source: Source) -> None:
        if source.member is None:
            for member in self.files.members(source.path):
                self.add(member)
        elif source.name.lower().endswith(ARCHIVE_ENDINGS):  # office documents are zips too
            raise RefusedError("an archive lies inside the archive: unpack the outer one first")

    def _add_volume_file(self, source: Source, stream: IO[bytes]) -> None:
        if source.name.lower().endswith(SEGMENTATION_ENDINGS):
            return
        data = None if source.name.lower().endswith((".nii", ".nii.gz")) else data_file(self.files, source)
        stream.seek(0)
        seed = source.name.encode(errors="replace") + stream.read(MAGIC_BYTES) + _digest(stream)
        if data:
            with self.files.open(data) as content:
                seed += _digest(content)
        patient = Patient(id=volume_stem(source.name))
        self._finish(Study(derived_uid(seed), source.path, patient, volume_file=source, data_file=data))

    def _add_instance(self, file: Instance, has_preamble: bool) -> None:
        if file.frames or (file.study_uid and file.series_uid and (file.is_image or not file.fault)):
            self.instances.append(file)
            self.found += not _accompanies_a_study(file) and file.sop_class_uid not in CAPTURE_CLASSES
        elif file.fault or (has_preamble and not file.study_uid and not _has_a_class(file)):
            self._note_unreadable(file.source, DAMAGED_HEADER)

    def _orphans(self, skip: Collection[Path]) -> Iterator[Study]:
        """A header that was refused, or is a mask's, accounts for the data of its own name."""
        named = {study.data_file for study in self.finished}
        stems = {volume_stem(path.name) for path in (*skip, *(study.origin for study in self.finished))}
        stems |= {study.patient.id for study in self.finished if study.refusal}
        for source in self.raw_files:
            if source not in named and DATA_ENDING.sub("", source.name) not in stems:
                yield _refused_file(source, NO_HEADER)

    def studies(self, skip: Collection[Path]) -> Iterator[Study]:
        scans = {}
        for study_uid, members in by_study(self.files, self.instances).items():
            members = _without_screenshots(members)
            if not all(map(_accompanies_a_study, members)):
                scans[study_uid] = members
            elif _is_captured_scan(members):
                self.finished.append(Study(study_uid, _origin(members), refusal=NO_GEOMETRY))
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
        yield from {study.uid: study for study in (*self.finished, *self._orphans(skip))}.values()


def _digest(stream: IO[bytes]) -> bytes:
    return hashlib.file_digest(stream, "sha256").digest()  # type: ignore[call-overload]


def _origin(images: list[Instance]) -> Path:
    return images[0].source.folder if len(images) > 1 and images[0].source.member is None else images[0].source.path


def _dicom_study(files: Files, study_uid: str, members: list[Instance], damage: str | None) -> Study:
    images = [file for file in members if not _accompanies_a_study(file)]
    origin = _origin(images)
    if len({file.patient_id for file in images}) > 1:
        return Study(study_uid, origin, refusal="the images of one study carry different patient IDs")
    try:
        with files.open(images[0].source) as stream:
            patient, exam = describe_exam(read_header(stream)[0])
        for report in (file for file in members if file.sop_class_uid == uid.XRayRadiationDoseSRStorage):
            with files.open(report.source) as stream:
                exam = exam.changed(dlp_mgy_cm=total_dlp(read_header(stream)[0]) or exam.dlp_mgy_cm)
        usable, passed_over = rank_series(files, by_series(study_uid, members))
    except PARSE_ERRORS:
        return Study(study_uid, origin, refusal=DAMAGED_HEADER)
    refusal = damage
    if not any(file.is_ct for file in images):
        modality = images[0].modality if re.fullmatch(r"[A-Z]{2,8}", images[0].modality) else "unknown"
        refusal = f"the study is not a CT: its modality is {modality}"
    elif not usable and not damage:
        refusal = f"no series can be screened: {'; '.join(dict.fromkeys(series.reason for series in passed_over))}"
    return Study(study_uid, origin, patient, exam, tuple(usable), None, tuple(passed_over), refusal)


def find_studies(paths: Iterable[Path], skip: Collection[Path] = ()) -> list[Study]:
    """Every study under the paths. What cannot be screened comes back as a study with a refusal; nothing raises."""
    with Files() as files, quietly():
        sorter = _Sorter(files)
        empty = []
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
        studies = list(sorter.studies(skip))
    # Among single files, as a shell's wildcard gives them, one that is no image is a stray.
    loose_slices = {file.source.path.parent for file in sorter.instances if file.frames}
    accounted = {place for study in studies for place in (study.origin, *study.origin.parents)}
    accounted |= {study.data_file.path for study in studies if study.data_file}
    empty = [path for path in empty if path not in accounted and (path.is_dir() or path.parent not in loose_slices)]
    return studies + [_refused(path, NOTHING_FOUND) for path in empty]


def only_study(path: str | Path) -> Study:
    studies = find_studies([Path(path)])
    usable = [study for study in studies if not study.refusal]
    if len(usable) > 1:
        raise RefusedError(f"the path holds {len(usable)} studies: name one, or use `lungscreen run` for all of them")
    return (usable or studies)[0]


def read_volume(path: str | Path) -> Volume:
    """The best CT series of the one study at a path: a folder, an archive, or one file."""
    return only_study(path).read()
