"""Lung-RADS v2022 and v1.1 as pure rules. docs/clinical-rules.md gives their sources and our choices."""

from lungscreen.guidelines.lung_rads.guideline import LungRadsGuideline

GUIDELINE = LungRadsGuideline()
