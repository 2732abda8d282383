"""Messages that the `warpglass` command prints when the run ends, so that no test runner can swallow them."""

from __future__ import annotations

import ctypes
import os
import sys
from pathlib import Path

SUPPORTED_CUDA = (12, 13)


def core() -> ctypes.CDLL:
    return ctypes.CDLL(str(Path(__file__).parents[2] / "libwarpglass-core.so"))


def notice(what: str, cause: str, remedy: str) -> None:
    core().warpglass_notice(*map(os.fsencode, (what, cause, remedy)))


def stop(what: str, cause: str, remedy: str) -> None:
    """Ends the process, as a simulation that cannot go on does."""
    for stream in (sys.stdout, sys.stderr):
        if stream is not None:
            stream.flush()
    core().warpglass_stop(*map(os.fsencode, (what, cause, remedy)))


def refuse_build(framework: str, built_for: str, install: str) -> None:
    """For a framework that can never reach the simulator.

    A program may want it only for the CPU. Tests, though, would skip themselves and pass.
    """
    if os.environ.get("WARPGLASS_ALLOW_CPU_ONLY"):
        return
    under_test = "_pytest" in sys.modules or "unittest" in sys.modules
    (stop if under_test else notice)(
        f"{framework} cannot use the simulated GPU",
        f"it is built for {built_for}, and warpglass supplies CUDA 12 and 13",
        f"install its build for CUDA 13 ({install}), or set WARPGLASS_ALLOW_CPU_ONLY=1 if it is meant for the CPU",
    )
