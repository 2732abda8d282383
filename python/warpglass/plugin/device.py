"""The simulator in a worker's own process."""

from __future__ import annotations

import ctypes
import os
from dataclasses import dataclass

from warpglass.launcher import ROOT

LIBRARIES = os.path.join(os.path.realpath(ROOT), "lib", "warpglass")


@dataclass(frozen=True)
class Fault:
    """A kernel's error, with which every later call in its context fails."""

    name: str
    was_returned: bool  # Some call has told the program of it.


class Device:
    def __init__(self) -> None:
        self.core: ctypes.CDLL | None = None

    def checkpoint(self) -> Fault | None:
        """Waits for all work, and lets `check` report again what it has reported. Does not start the simulator."""
        if self.core is None:
            try:
                self.core = ctypes.CDLL(f"{LIBRARIES}/libwarpglass-core.so", mode=os.RTLD_NOLOAD)
            except OSError:
                return None
        was_returned = ctypes.c_bool()
        code = self.core.warpglass_checkpoint(ctypes.byref(was_returned))
        if code == 0:
            return None
        name_of = ctypes.CDLL(f"{LIBRARIES}/libcudart.so.13").cudaGetErrorName
        name_of.restype = ctypes.c_char_p
        return Fault(name_of(code).decode(), was_returned.value)
