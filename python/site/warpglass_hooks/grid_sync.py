"""Numba's grid barrier calls into libcudadevrt, which needs private calls of the driver. Ours is linked instead."""

from __future__ import annotations

import os
from typing import Any


def for_numba(codegen: Any) -> None:
    find = getattr(codegen, "get_cudalib", None)
    if find is None:
        return

    def find_ours_first(name: str, *arguments: Any, **options: Any) -> Any:
        if name == "cudadevrt":
            return os.path.join(os.path.dirname(__file__), "grid_sync.cu")
        return find(name, *arguments, **options)

    codegen.get_cudalib = find_ours_first
