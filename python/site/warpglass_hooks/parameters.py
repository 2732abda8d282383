"""Tells `debug` the names and types of the parameters of Triton's and Numba's kernels, which their cubins lack.

The other end is src/command/debugger/symbols/declarations.cpp.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import zlib
from collections.abc import Iterator
from typing import Any

from warpglass_hooks import instruments

ADDED = "- void*"  # A parameter that the user did not write.
TRITON_TYPES = {"fp16": "f16", "fp32": "f32", "fp64": "f64", "i1": "bool", "u1": "bool"}


def note(key: bytes, lines: Iterator[str]) -> None:
    path = os.path.join(os.environ["WARPGLASS_SPOOL"], f"{zlib.crc32(key):08x}.parameters")
    with contextlib.suppress(OSError), open(path, "w", encoding="utf-8") as file:  # They are then shown by number.
        file.writelines(f"{line}\n" for line in lines)


def triton_lines(source: Any) -> Iterator[str]:
    """A descriptor or a tuple is several parameters, so those after it keep their numbers."""
    is_counted = True
    for index, (name, kind) in enumerate(source.signature.items()):
        value = source.constants.get((index,))
        if kind == "constexpr" and isinstance(value, int):
            yield f"{name} = {int(value)}"
        is_counted = is_counted and isinstance(kind, str) and "<" not in kind
        if is_counted and kind != "constexpr":
            element = kind.lstrip("*k")
            yield f"{name} {TRITON_TYPES.get(element, element)}{'*' if kind.startswith('*') else ''}"
    if is_counted:
        yield from (ADDED, ADDED)  # Its scratch memory.


def for_triton(compiler: Any) -> None:
    if "debug" not in instruments():
        return
    initialise = compiler.CompiledKernel.__init__

    @functools.wraps(initialise)
    def noting(self: Any, *arguments: Any, **options: Any) -> None:
        initialise(self, *arguments, **options)
        if isinstance(getattr(self.src, "constants", None), dict):
            note(self.kernel, triton_lines(self.src))

    compiler.CompiledKernel.__init__ = noting


def numba_type(kind: Any) -> str | None:
    name = str(kind).replace("uint", "u").replace("int", "i").replace("float", "f")
    return name if name == "bool" or name.lstrip("uibf").isdigit() else None


def numba_lines(names: list[str], kinds: list[Any]) -> Iterator[str]:
    """An array is passed as two words of Python's, its size, its item's size, its data, its shape and its strides."""
    for name, kind in zip(names, kinds):
        if hasattr(kind, "ndim") and hasattr(kind, "dtype"):
            yield from (ADDED, ADDED, f"{name}_size i64", ADDED)
            yield f"{name} {numba_type(kind.dtype) or 'void'}*"
            yield from (f"{name}_shape{axis} i64" for axis in range(kind.ndim))
            yield from (f"{name}_stride{axis} i64" for axis in range(kind.ndim))
        elif numba_type(kind):
            yield f"{name} {numba_type(kind)}"
        else:
            return


def for_numba(dispatcher: Any) -> None:
    if "debug" not in instruments():
        return
    initialise = dispatcher._Kernel.__init__

    @functools.wraps(initialise)
    def noting(self: Any, function: Any, *arguments: Any, **options: Any) -> None:
        initialise(self, function, *arguments, **options)
        note(self.entry_name.encode(), numba_lines(list(inspect.signature(function).parameters), self.argument_types))

    dispatcher._Kernel.__init__ = noting
