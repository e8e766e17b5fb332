"""Taking one person's files out of an upload that holds other people's too."""

import shutil
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from lungscreen.errors import InputError
from lungscreen.follow_up.identity import disagreements
from lungscreen.imaging.dicom.description import describe_exam
from lungscreen.imaging.dicom.headers import MAGIC_BYTES, PARSE_ERRORS, looks_like_dicom, plain, quietly, read_header
from lungscreen.imaging.sources import READ_ERRORS, Files, Source, is_archive
from lungscreen.imaging.volume_files import volume_stem
from lungscreen.records import Patient
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.database.study_schema import VersionRow
from lungscreen_services.platform.storage.store import files_in, study_key
from lungscreen_services.workflow.study_files import UPLOAD, StudyFiles

Place = tuple[Path, int | None]  # a file, and a member of it


@dataclass(frozen=True)
class _Owner:
    patient: Patient
    study_uid: str | None
    is_image: bool


@dataclass(frozen=True)
class ErasedPerson:
    """How their files are told from other people's."""

    own_ids: frozenset[str]  # the hospital IDs that nobody else has
    identities: tuple[Patient, ...]  # under IDs that others have too
    exams: frozenset[tuple[str | None, str | None]]  # by hospital ID and study UID
    others_exams: frozenset[tuple[str | None, str | None]]

    def owns(self, patient: Patient, study_uid: str | None) -> bool:
        if patient.id in self.own_ids or (study_uid and (patient.id, study_uid) in self.exams):
            return True
        if (patient.id, study_uid) in self.others_exams:
            return False
        return any(each.id == patient.id and not disagreements(each, patient) for each in self.identities)


def _owner(stream: IO[bytes], name: str) -> _Owner | None:
    if (stem := volume_stem(Path(name).name)) is not None:
        return _Owner(Patient(id=stem), None, True)
    with suppress(InputError, *PARSE_ERRORS), quietly():
        if looks_like_dicom(stream.read(MAGIC_BYTES)):
            header, pixels = read_header(stream)
            return _Owner(describe_exam(header)[0], plain(header, "StudyInstanceUID"), bool(pixels))
    return None


def _owners(path: Path) -> Iterator[_Owner]:
    """Of a file, or of an archive's members, as far as they can be read."""
    with Files() as files, suppress(InputError):
        with path.open("rb") as stream:
            is_one_file = volume_stem(path.name) is not None or not is_archive(stream)
        for source in [Source(path)] if is_one_file else files.members(path):
            with suppress(*READ_ERRORS), files.open(source) as stream:
                if owner := _owner(stream, source.name):
                    yield owner


def holds_files_of(runtime: Runtime, upload_id: str, person: ErasedPerson) -> bool:
    with runtime.store.reading(study_key(upload_id, UPLOAD)) as folder:
        owners = (owner for path in files_in(folder).values() for owner in _owners(path))
        return any(person.owns(owner.patient, owner.study_uid) for owner in owners)


def _may_stay(stream: IO[bytes], name: str, person: ErasedPerson) -> bool:
    """Only what is plainly another patient's image: an index or a stray file may name anyone."""
    owner = _owner(stream, name)
    return bool(owner and owner.is_image and not person.owns(owner.patient, owner.study_uid))


def _copy_without(source: Path, target: Path, person: ErasedPerson, kept: Collection[Place]) -> None:
    """What goes leaves an empty member, since others' plans count members by place. Folders' names go too."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with Files() as files, zipfile.ZipFile(target, "w") as new:
        old = files.archive(source)
        for place, entry in enumerate(old.infolist()):
            with old.open(entry) as stream:
                if (source, place) not in kept and not _may_stay(stream, entry.filename, person):
                    new.writestr(f"{place}/", b"")
                    continue
                stream.seek(0)
                name = f"{place}/{Path(entry.filename).name}" if volume_stem(entry.filename) else str(place)
                with new.open(name, "w", force_zip64=True) as member:
                    shutil.copyfileobj(stream, member)


def _volume_files(runtime: Runtime, versions: Collection[VersionRow], upload: Path) -> set[Place]:
    """Only a study's plan says whose a data file is."""
    places = set()
    for version in versions:
        with suppress(FileNotFoundError):  # a study that ingest refused has none
            plan = StudyFiles(runtime, version).plan(upload)
            places |= {(file.path, file.member) for file in (plan.volume_file, plan.data_file) if file}
    return places


def remove_from_upload(runtime: Runtime, upload_id: str, person: ErasedPerson, others: Collection[VersionRow]) -> None:
    """`others` are the upload's studies that stay."""
    store = runtime.store
    prefix = study_key(upload_id, UPLOAD)
    with store.reading(prefix) as folder, store.writing(prefix) as rewritten:
        kept = _volume_files(runtime, others, folder)
        for name, path in files_in(folder).items():
            with path.open("rb") as stream:
                if (path, None) in kept or _may_stay(stream, name, person):
                    continue
            try:
                _copy_without(path, rewritten / name, person, kept)
            except (InputError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):  # no archive that is of use
                (rewritten / name).unlink(missing_ok=True)
                store.delete(f"{prefix}/{name}")
