"""A nodule's place in a result's lists."""

from lungscreen.errors import InputError
from lungscreen.records import Nodule, Result


def find_nodule(nodules: list[Nodule], number: int) -> Nodule:
    found = next((nodule for nodule in nodules if nodule.number == number), None)
    if found is None:
        raise InputError(f"there is no nodule {number} to apply this to")
    return found


def noting(nodule: Nodule, what: str, **fields: object) -> Nodule:
    """With these fields changed, and a record that a reader corrected `what`."""
    return nodule.changed(**{"corrected": sorted({*nodule.corrected, what})} | fields)


def with_nodule(result: Result, nodule: Nodule) -> Result:
    """Listed, in place of any of its number."""
    others = [other for other in result.nodules if other.number != nodule.number]
    rejected = [other for other in result.rejected if other.number != nodule.number]
    return result.changed(nodules=sorted([*others, nodule], key=lambda each: each.number), rejected=rejected)
