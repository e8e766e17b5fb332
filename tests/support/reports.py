"""Drafts changed and signed without a service."""

import io
from datetime import UTC, date, datetime

import pypdf
from pydantic import TypeAdapter

from lungscreen.chest_findings.reading import reconciled
from lungscreen.follow_up.tracks import measurement_of
from lungscreen.guidelines.policy import Policy
from lungscreen.guidelines.stage import add_guideline
from lungscreen.records import Comparison, EarlierNodule, Signature
from lungscreen.review import signing
from lungscreen.review.chest_edits import apply_chest_edit
from lungscreen.review.edits import Edit

SIGNATURE = Signature(name="Test reader", at=datetime(2026, 3, 2, 9, 30, tzinfo=UTC))


def scored(result, **fields):
    return add_guideline(result.changed(**fields), Policy())


def signed(result):
    return signing.signed(result, SIGNATURE)


def edited(result, *chest_edits):
    for edit in chest_edits:
        result = reconciled(apply_chest_edit(result, None, TypeAdapter(Edit).validate_python(edit)))
    return scored(result)


def followed_up(prior, *nodules, day=date(2024, 5, 29)):
    """A later exam of these nodules, each compared with the prior's of its number. The two scans lie alike."""
    tracks = {
        old.number: EarlierNodule(
            history=[measurement_of(old, prior)],
            expected_mm=old.center_mm,
            **old.model_dump(include={"track_uid", "number", "lobe", "form", "flags"}),
        )
        for old in prior.nodules
    }
    corners = [(x, y, z) for x in (-99, 99) for y in (-99, 99) for z in (-99, 99)]
    comparison = Comparison(
        study_uid=prior.study_uid,
        date=prior.exam.date,
        signed=True,
        differences=[],
        landmarks=[(corner, corner) for corner in corners],
        nodules=list(tracks.values()),
    )
    nodules = [
        n.changed(history=tracks[n.number].history) if n.number in tracks else n.changed(change="new", track_uid="1.2")
        for n in nodules
    ]
    return scored(prior, study_uid="1.2.3", exam=prior.exam.changed(date=day), comparison=comparison, nodules=nodules)


def pdf_text(data):
    return " ".join(" ".join(page.extract_text() for page in pypdf.PdfReader(io.BytesIO(data)).pages).split())
