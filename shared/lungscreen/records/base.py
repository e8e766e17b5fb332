"""What every record is made of."""

from __future__ import annotations

from typing import Self

from pydantic import BaseModel, ConfigDict

Point = tuple[float, float, float]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, allow_inf_nan=False, hide_input_in_errors=True)

    def changed(self, **fields: object) -> Self:
        return self.model_copy(update=fields)
