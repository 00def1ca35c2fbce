"""The base of every stored value."""

import hashlib
from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    def but(self, **changes: Any) -> Self:
        """A copy with these fields changed. `work__draft` names the field `draft` of `work`.

        mypy checks each name and value, through tests/support/mypy_but.py.
        """
        fields: dict[str, Any] = {}
        for path, value in changes.items():
            name, _, inner = path.partition("__")
            if name not in type(self).model_fields:
                raise TypeError(f"{type(self).__name__} has no field {name}")
            part = fields.get(name, getattr(self, name))
            fields[name] = part.but(**{inner: value}) if inner else value
        return self.model_copy(update=fields)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
