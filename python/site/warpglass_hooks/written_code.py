"""Tells `coverage` of each kernel that is written in Python. There is no machine code of one that is never launched,
nor of a branch that a constant rules out, and both must count as not run.
"""

from __future__ import annotations

import ast
import ctypes
import functools
import inspect
import os
from collections.abc import Callable, Iterator
from typing import Any

from warpglass_hooks.messages import core

FRAMEWORKS = ("triton", "torch", "numba")
# These leave no instruction, so a branch that has only them cannot be told from one that was never compiled.
FREE_CALLS = {"cast", "constexpr", "full", "to", "zeros", "zeros_like"}
FREE_CALLS |= {"max_contiguous", "multiple_of", "static_assert", "static_print"}


def has_code(node: ast.AST) -> bool:
    calls = (inner.func for inner in ast.walk(node) if isinstance(inner, ast.Call))
    names = (getattr(function, "attr", getattr(function, "id", "")) for function in calls)
    computes = any(isinstance(inner, (ast.BinOp, ast.AugAssign, ast.Subscript)) for inner in ast.walk(node))
    return computes or any(name not in FREE_CALLS for name in names)


def bodies_in(function: ast.AST) -> Iterator[list[ast.stmt]]:
    for node in ast.walk(function):
        if isinstance(node, (ast.If, ast.For, ast.While)):
            yield from filter(None, (node.body, node.orelse))


def block(first_line: int, body: list[ast.stmt]) -> list[int]:
    """As warpglass_declare_function takes it."""
    statements = (node for top in body for node in ast.walk(top) if isinstance(node, ast.stmt))
    return [first_line, body[-1].end_lineno or first_line, *(node.lineno for node in statements if has_code(node)), 0]


@functools.lru_cache(maxsize=8)
def functions_in(source: str) -> dict[int, ast.FunctionDef]:
    """By the line that their code objects start at, which is that of the first decorator."""
    functions = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef))
    return {min([node.lineno, *(part.lineno for part in node.decorator_list)]): node for node in functions}


def declare(function: Any) -> None:
    if not inspect.isfunction(function) or (function.__module__ or "").partition(".")[0] in FRAMEWORKS:
        return
    try:
        node = functions_in("".join(inspect.findsource(function)[0])).get(function.__code__.co_firstlineno)
    except (OSError, SyntaxError):  # It has no file, and so no lines to cover.
        return
    if node is None:
        return
    numbers = block(function.__code__.co_firstlineno, node.body)
    for body in bodies_in(node):
        numbers += block(body[0].lineno, body)
    names = map(os.fsencode, (os.path.abspath(function.__code__.co_filename), function.__name__))
    core().warpglass_declare_function(*names, (ctypes.c_uint32 * len(numbers))(*numbers), ctypes.c_size_t(len(numbers)))


def for_triton(jit: Any) -> None:
    initialise = jit.JITFunction.__init__

    @functools.wraps(initialise)
    def declaring(self: object, fn: object, *arguments: Any, **options: Any) -> None:
        declare(fn)
        initialise(self, fn, *arguments, **options)

    jit.JITFunction.__init__ = declaring


def for_numba(decorators: Any) -> None:
    jit = decorators.jit

    def declaring(decorate: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(decorate)
        def decorator(*arguments: Any, **options: Any) -> Any:
            is_applied = bool(arguments) and inspect.isfunction(arguments[0])
            if is_applied:
                declare(arguments[0])
            result = decorate(*arguments, **options)
            # Given a signature or only options, it returns the decorator proper.
            return declaring(result) if not is_applied and inspect.isfunction(result) else result

        return decorator

    decorators.jit = declaring(jit)
