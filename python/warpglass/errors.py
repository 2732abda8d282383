"""What `watch` raises."""

from __future__ import annotations


class Error(RuntimeError):
    """The base of the others. It says what happened, why, and what to do."""

    def __init__(self, what: str, cause: str, remedy: str) -> None:
        super().__init__(what, cause, remedy)
        self.what, self.cause, self.remedy = what, cause, remedy

    def __str__(self) -> str:
        return f"{self.what}\n  cause:  {self.cause}\n  remedy: {self.remedy}"


class NotSimulated(Error):
    """The process has no simulated GPU."""


class NotChecked(Error):
    """Findings were asked for, and the process did not start under `check`."""


class Hang(Error):
    """A launch used up its budget, or deadlocked. It was given up, and the GPU can still be used."""


class Fault(Error):
    """A kernel failed. As on a card, every later call in its context fails too."""


class Incomplete(Error):
    """The check found nothing, but did not see everything."""
