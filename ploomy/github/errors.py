"""The two ways in which a request can fail."""

from datetime import datetime


class Unavailable(Exception):
    """Try again later. A write that ends like this may have been applied all the same."""

    def __init__(self, cause: str, retry_at: datetime | None = None, remedy: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.retry_at = retry_at
        self.remedy = remedy


class Offline(Unavailable):
    """No request can reach GitHub."""


class RateLimited(Unavailable):
    """This installation must wait until `retry_at`."""


class Rejected(Exception):
    """GitHub understood and said no, or said that the thing has moved."""

    def __init__(self, status: int, message: str, secrets: tuple[str, ...] = ()) -> None:
        super().__init__(f"{status} {message}")
        self.status = status
        self.message = message
        self.secrets = secrets  # the kinds that push protection found

    @property
    def lacks_permission(self) -> bool:
        """An IP allow list, a suspension and an archive answer 403 too."""
        return self.status == 403 and "not accessible" in self.message

    @property
    def moved(self) -> bool:
        return self.status in (301, 302, 307, 404, 410)


def remedy_for(error: Unavailable | Rejected) -> str:
    """Empty where the failure does not tell."""
    return error.remedy if isinstance(error, Unavailable) else ""
