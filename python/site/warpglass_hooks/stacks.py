"""Lets findings and stops name the calling thread's Python stack. The other end is src/records/python_stack.cpp.

Frameworks call CUDA without the interpreter's lock, and taking it there can deadlock. faulthandler needs no lock: on a
signal, it writes the thread's stack to a file.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` would load enum.
import faulthandler
import os

VARIABLE = "WARPGLASS_PYTHON_STACKS"
SIGNAL = _signal.SIGRTMAX - 3


def _register() -> None:
    descriptor = os.memfd_create("python-stack")
    faulthandler.register(SIGNAL, file=descriptor, all_threads=False)
    os.environ[VARIABLE] = f"{os.getpid()} {SIGNAL} {descriptor} {os.fstat(descriptor).st_ino}"


def offer() -> None:
    if hasattr(os, "memfd_create"):
        _register()
        os.register_at_fork(after_in_child=_register)
