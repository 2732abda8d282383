"""A test's id names its GPU as a last parameter: test_add[h100], or test_add[3-h100]."""

from __future__ import annotations

from collections.abc import Iterable


def labelled(name: str, gpu: str) -> str:
    """For a node id, or the last part of one."""
    return f"{name[:-1]}-{gpu}]" if name.endswith("]") else f"{name}[{gpu}]"


def split_label(argument: str, gpus: Iterable[str]) -> tuple[str, str | None]:
    """What a worker calls the test, and the GPU if the id names one of these."""
    for gpu in sorted(gpus, key=len, reverse=True) if "::" in argument else ():
        if argument.endswith(f"[{gpu}]"):
            return argument[: -len(gpu) - 2], gpu
        if argument.endswith(f"-{gpu}]"):
            return argument[: -len(gpu) - 2] + "]", gpu
    return argument, None
