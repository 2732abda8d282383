"""Messages that the `warpglass` command prints when the run ends, so that no test runner can swallow them."""

from __future__ import annotations

import ctypes
import os
import sys
from pathlib import Path

SUPPORTED_CUDA = (12, 13)


def _send(function: str, *parts: str) -> None:
    core = ctypes.CDLL(str(Path(__file__).parents[2] / "libwarpglass-core.so"))
    getattr(core, function)(*map(os.fsencode, parts))


def notice(what: str, cause: str, remedy: str) -> None:
    _send("warpglass_notice", what, cause, remedy)


def stop(what: str, cause: str, remedy: str) -> None:
    """Ends the process, as a simulation that cannot go on does."""
    for stream in (sys.stdout, sys.stderr):
        if stream is not None:
            stream.flush()
    _send("warpglass_stop", what, cause, remedy)


def refuse_framework(what: str, cause: str, remedy: str) -> None:
    """For a framework that can never reach the simulator.

    A program may want it only for the CPU. Tests, though, would skip themselves and pass.
    """
    if os.environ.get("WARPGLASS_ALLOW_CPU_ONLY"):
        return
    under_test = "_pytest" in sys.modules or "unittest.main" in sys.modules
    say = stop if under_test else notice
    say(what, cause, f"{remedy}; if it is meant to stay on the CPU, set WARPGLASS_ALLOW_CPU_ONLY=1")
