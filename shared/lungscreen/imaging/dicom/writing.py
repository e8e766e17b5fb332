"""A volume as a plain CT series, for the demo, tests and benchmarks."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

from lungscreen.imaging.volume import Volume


def ct_slices(volume: Volume, seed: str, **attributes: object) -> Iterator[Dataset]:
    """The UIDs follow from the seed. `attributes` are DICOM keywords, and override the defaults."""

    def derived(part: str) -> uid.UID:
        return uid.generate_uid(entropy_srcs=[seed, part])

    shared: dict[Any, Any] = {
        **dict.fromkeys(("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyDate", "StudyTime"), ""),
        **dict.fromkeys(("ReferringPhysicianName", "StudyID", "AccessionNumber", "Manufacturer"), ""),
        **{keyword: derived(keyword) for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")},
        "SpecificCharacterSet": "ISO_IR 192",
        "SOPClassUID": uid.CTImageStorage,
        "Modality": "CT",
        "SeriesNumber": 1,
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "PixelSpacing": [round(volume.spacing_mm[1], 6), round(volume.spacing_mm[0], 6)],
        "SliceThickness": round(volume.spacing_mm[2], 6),
        "RescaleSlope": 1,
        "RescaleIntercept": 0,
        **attributes,
    }
    for level, pixels in enumerate(volume.hu):
        dataset = Dataset()
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        dataset.set_pixel_data(pixels, "MONOCHROME2", 16, generate_instance_uid=False)
        dataset.update(shared)
        dataset.SOPInstanceUID = derived(f"{dataset.SeriesInstanceUID} {level}")
        dataset.InstanceNumber = level + 1
        dataset.ImagePositionPatient = volume.grid.to_mm([level, 0, 0]).round(4).tolist()
        yield dataset


def write_series(volume: Volume, folder: Path, seed: str, **attributes: object) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for dataset in ct_slices(volume, seed, **attributes):
        dataset.save_as(folder / f"{dataset.InstanceNumber:04}.dcm", enforce_file_format=True)
    return folder
