"""The base of every stored value."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    def but(self, **changes: Any) -> Self:
        """A copy with these fields changed."""
        if unknown := changes.keys() - type(self).model_fields.keys():
            raise TypeError(f"{type(self).__name__} has no field {unknown}")
        return self.model_copy(update=changes)
