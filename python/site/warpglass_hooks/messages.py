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
    """A `what` that starts with "check cannot see" is also named in that command's verdict."""
    core().warpglass_notice(*map(os.fsencode, (what, cause, remedy)))


def stop(what: str, cause: str, remedy: str) -> None:
    """Ends the process, as a simulation that cannot go on does."""
    for stream in (sys.stdout, sys.stderr):
        if stream is not None:
            stream.flush()
    core().warpglass_stop(*map(os.fsencode, (what, cause, remedy)))


def refuse_fallback(framework: str, cause: str, remedy: str) -> None:
    """For a framework that cannot reach the simulator. The program would use the CPU, and its tests would pass."""
    if not os.environ.get("WARPGLASS_ALLOW_CPU_ONLY"):
        allow = "set WARPGLASS_ALLOW_CPU_ONLY=1 if it is meant for the CPU"
        stop(f"{framework} cannot use the simulated GPU", cause, f"{remedy}, or {allow}")


def refuse_build(framework: str, built_for: str, install: str) -> None:
    cause = f"it is built for {built_for}, and warpglass supplies CUDA 12 and 13"
    refuse_fallback(framework, cause, f"install its build for CUDA 13 ({install})")


def gpus_are_hidden() -> bool:
    """By CUDA_VISIBLE_DEVICES, which is how a program asks for the CPU."""
    no_device = 100
    return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == no_device)
