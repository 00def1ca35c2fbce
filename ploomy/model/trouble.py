"""What an issue's readers are told of a pause or a failure.

A remedy is the operator's, and stays on the board, unless the trouble's `public` words hold it.
Those words also stand in for a cause that names dollars or a setting, or quotes a CLI.
"""

from typing import Protocol

OPERATOR_KNOWS = "Whoever runs Ploomy has the details."


class Trouble(Protocol):
    @property
    def cause(self) -> str: ...
    @property
    def remedy(self) -> str: ...
    @property
    def public(self) -> str: ...


def public_cause(trouble: Trouble) -> str:
    """With no remedy, for when the work has gone on in another way."""
    return (trouble.public or trouble.cause).removesuffix(trouble.remedy).rstrip()


def on_issue(trouble: Trouble) -> str:
    words = trouble.public or trouble.cause
    return words if trouble.remedy in words else f"{words} {OPERATOR_KNOWS}"
