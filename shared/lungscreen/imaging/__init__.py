"""Volumes, their geometry, and reading them from DICOM and NIfTI."""
