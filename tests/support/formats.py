"""Scans and outlines in the formats that other programs write."""

import tarfile

import highdicom
import numpy as np
import SimpleITK as sitk
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.sr.codedict import codes

from lungscreen import Volume


def write_with_itk(volume, path, values=None, compress=False, axes="LPS"):
    image = sitk.GetImageFromArray(volume.hu if values is None else values)
    image.SetSpacing(volume.spacing_mm)
    image.SetOrigin(volume.origin_mm)
    path.parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(sitk.DICOMOrient(image, axes), path, compress)
    return path


def tarred(folder, path, mode="w:gz"):
    with tarfile.open(path, mode) as archive:
        archive.add(folder, "scan")
    return path


def brighter(volume, hu):
    return Volume(volume.hu + np.int16(hu), volume.grid)


def ball(grid, center_mm, radius_mm):
    points = grid.to_mm(np.moveaxis(np.indices(grid.shape), 0, -1))
    return np.linalg.norm(points - center_mm, axis=-1) <= radius_mm


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def segmentation(slices, mask):
    part = highdicom.seg.SegmentDescription(1, "nodule", codes.SCT.Tissue, codes.SCT.Nodule, "MANUAL")
    identity = uid.generate_uid(), 99, uid.generate_uid(), 1
    return highdicom.seg.Segmentation(slices, mask.astype(np.uint8), "BINARY", [part], *identity, "a", "b", "1", "1")


def circle(center_mm, radius_mm, slope=0.0):
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    return center_mm + radius_mm * np.stack([np.cos(angles), np.sin(angles), slope * np.sin(angles)], axis=1)


def structure_set(image, path, structures):
    """`structures` has each one's polygons, by its name and interpreted type."""
    dataset = item(SOPClassUID=uid.RTStructureSetStorage, SOPInstanceUID=uid.generate_uid(), Modality="RTSTRUCT")
    dataset.update({"StudyInstanceUID": uid.generate_uid(), "PatientID": image.PatientID})
    dataset.ReferencedFrameOfReferenceSequence = [item(FrameOfReferenceUID=image.FrameOfReferenceUID)]
    dataset.StructureSetROISequence, dataset.ROIContourSequence, dataset.RTROIObservationsSequence = [], [], []
    for number, ((name, kind), polygons) in enumerate(structures.items(), 1):
        contours = [
            item(ContourGeometricType="CLOSED_PLANAR", ContourData=polygon.round(3).ravel().tolist())
            for polygon in polygons
        ]
        dataset.StructureSetROISequence.append(item(ROINumber=number, ROIName=name))
        dataset.ROIContourSequence.append(item(ReferencedROINumber=number, ContourSequence=contours))
        dataset.RTROIObservationsSequence.append(item(ReferencedROINumber=number, RTROIInterpretedType=kind))
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    dataset.save_as(path, enforce_file_format=True)
    return path
