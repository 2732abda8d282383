"""Gives Numba's and Triton's kernels the right source lines when a command will show them. They change no code.

`coverage` also needs the lines of what is never compiled.
"""

from __future__ import annotations

import functools
import os
import zlib
from typing import Any

from warpglass_hooks import instruments


def for_triton(jit: Any) -> None:
    """Its cache knows a kernel by its text and line, so a copy of a file would get the first one's path."""
    if not instruments():
        return
    key = jit.JITFunction.cache_key.fget

    def key_with_path(function: Any) -> str:
        return f"{key(function)}{zlib.crc32(os.fsencode(function.fn.__code__.co_filename)):08x}"

    jit.JITFunction.cache_key = property(key_with_path)
    if "coverage" in instruments():
        from warpglass_hooks import written_code

        written_code.for_triton(jit)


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
    if "coverage" in instruments():
        from warpglass_hooks import written_code

        written_code.for_numba(decorators)
