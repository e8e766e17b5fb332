"""What every record is made of."""

from __future__ import annotations

from typing import Self

from pydantic import BaseModel, ConfigDict

Point = tuple[float, float, float]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, allow_inf_nan=False, hide_input_in_errors=True)

    def changed(self, **fields: object) -> Self:
        """A copy with these fields checked as the constructor checks them. The other fields cost nothing."""
        copy = self.model_copy()
        for name, value in fields.items():
            self.__pydantic_validator__.validate_assignment(copy, name, value)
        return copy
