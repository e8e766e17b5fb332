"""DICOM: headers, series choice, slice geometry, pixels and segmentations."""
