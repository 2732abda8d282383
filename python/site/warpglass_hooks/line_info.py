"""Has Numba record source lines when a command will show them. Triton always does. They change no code."""

from __future__ import annotations

import functools
from typing import Any

from warpglass_hooks import instruments


def for_numba(decorators: Any) -> None:
    if not instruments():
        return
    jit = decorators.jit

    @functools.wraps(jit)
    def jit_with_lines(*arguments: Any, **options: Any) -> Any:
        # Numba warns if both are asked for.
        if not options.get("debug", decorators.config.CUDA_DEBUGINFO_DEFAULT):
            options.setdefault("lineinfo", True)
        return jit(*arguments, **options)

    decorators.jit = jit_with_lines
