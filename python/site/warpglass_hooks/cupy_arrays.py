"""CuPy: which builds can run, and an allocator that `check` can see into."""

from __future__ import annotations

from typing import Any

from warpglass_hooks import instruments, messages


def prepare(cupy: Any) -> None:
    major = cupy.cuda.driver.get_build_version() // 1000
    if major not in messages.SUPPORTED_CUDA:
        built_for = "ROCm" if cupy.cuda.runtime.is_hip else f"CUDA {major}"
        messages.refuse_build(f"CuPy {cupy.__version__}", built_for, "uninstall it, then pip install cupy-cuda13x")
    elif "check" in instruments():
        unpool(cupy.cuda)


def unpool(cuda: Any) -> None:
    """Has each array asked of CUDA, at its exact size and in stream order, until the program chooses otherwise."""
    set_allocator = cuda.set_allocator
    set_allocator(cuda.malloc_async)

    def set_and_tell(allocator: Any = None) -> None:
        if isinstance(getattr(allocator, "__self__", None), (cuda.MemoryPool, cuda.MemoryAsyncPool)):
            messages.notice(
                "check cannot see the bounds of CuPy's arrays",
                "the program chose a memory pool, which hides overruns, stale values and use after free",
                "leave out the call of cupy.cuda.set_allocator, or give it cupy.cuda.malloc_async",
            )
        set_allocator(allocator)

    cuda.set_allocator = set_and_tell
