"""The daemon's background tasks: one for each name. The first error is kept for the daemon."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable


class Tasks:
    def __init__(self) -> None:
        self.running: dict[Hashable, asyncio.Task[None]] = {}
        self._error: Exception | None = None
        self._closed = False

    def start(self, name: Hashable, job: Callable[[], Awaitable[None]]) -> None:
        """Does nothing while a task of this name is running."""
        if name not in self.running and not self._closed:
            self.running[name] = asyncio.create_task(self._run(name, job))

    @property
    def has_error(self) -> bool:
        return self._error is not None

    def raise_error(self) -> None:
        error, self._error = self._error, None
        if error:
            raise error

    async def close(self) -> None:
        self._closed = True
        tasks = list(self.running.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _run(self, name: Hashable, job: Callable[[], Awaitable[None]]) -> None:
        try:
            await job()
        except Exception as error:
            self._error = self._error or error
        finally:
            del self.running[name]
