"""Choosing a back end, and naming the models that it ran."""

from collections.abc import Mapping
from pathlib import Path

from lungscreen.inference.interface import Backend, Observer
from lungscreen.inference.repository import check_repository, shipped_models

__all__ = ["Backend", "also_used", "open_backend"]


def also_used(models: Mapping[str, str], used: Mapping[str, str]) -> dict[str, str]:
    """A result's models after some ran on part of it. Where a newer version did, both are named."""
    both = {
        name: " + ".join(dict.fromkeys([*models[name].split(" + "), version])) if name in models else version
        for name, version in used.items()
    }
    return {**models, **both}


def open_backend(
    triton_url: str | None = None, models: Path | None = None, observer: Observer | None = None
) -> Backend:
    if triton_url:
        from lungscreen.inference.triton import TritonBackend

        return TritonBackend(triton_url, observer)
    from lungscreen.inference.local import LocalBackend

    repository = Path(models or shipped_models())
    check_repository(repository)
    return LocalBackend(repository, observer)
