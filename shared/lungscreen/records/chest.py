"""Findings in the rest of the chest."""

from __future__ import annotations

from typing import Literal

# The findings that the ANN's paper records beside nodules; emphysema is a fact of the patient.
OtherFinding = Literal[
    "linear_atelectasis",
    "plate_like_atelectasis",
    "plate_like_ground_glass",
    "bronchiectasis",
    "fibrotic_change",
    "mediastinal_tumour",
    "thyroid_nodule",
    "adrenal_nodule",
    "hepatic_nodule",
    "renal_nodule",
]
