"""A draft as it is signed."""

from lungscreen.records import Nodule, Result, Signature


def _without_prompts(nodule: Nodule) -> Nodule:
    if not nodule.as_outlined:
        return nodule.changed(notes=[])
    outlined = f"Outlined as {nodule.as_outlined.mean_mm:.1f} mm"
    return nodule.changed(notes=[f"{outlined}; the earlier size is reported, as the images dispute that growth."])


def signed(draft: Result, signature: Signature) -> Result:
    """A signed result without a `recommendation` prints its nodules' notes, so such a draft loses its prompts here."""
    nodules = draft.nodules if draft.recommendation else list(map(_without_prompts, draft.nodules))
    return draft.changed(status="signed", signature=signature, nodules=nodules)
