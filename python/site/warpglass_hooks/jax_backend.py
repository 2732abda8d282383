"""JAX: a GPU that it can see, no quiet fallback on the CPU, and an allocator that `check` can see into."""

from __future__ import annotations

import functools
import importlib.util
import os
import sys
from typing import Any

from warpglass_hooks import instruments, messages

ALLOCATOR_VARIABLE = "XLA_PYTHON_CLIENT_ALLOCATOR"
# It asks CUDA for each array, at its exact size.
UNPOOLED_ALLOCATOR = "platform"


def show_gpu(hardware: Any) -> None:
    """JAX looks for the driver's device files before it asks CUDA."""
    hardware.has_visible_nvidia_gpu = lambda: True


def configure(_bridge: Any) -> None:
    # XLA compiles for any GPU. The few kernels that it brings for the newest alone would choose that one.
    devices = os.environ.get("WARPGLASS_DEVICES") or "1"
    if devices.strip().isdigit():
        os.environ.setdefault("WARPGLASS_GPU", "h100")
    if "check" in instruments() and os.environ.setdefault(ALLOCATOR_VARIABLE, UNPOOLED_ALLOCATOR) != UNPOOLED_ALLOCATOR:
        messages.notice(
            "check cannot see the bounds of JAX's arrays",
            "its allocator pools them, which hides overruns, stale values and use after free",
            f"unset {ALLOCATOR_VARIABLE}",
        )


def explain_fallback(bridge: Any) -> None:
    name = f"JAX {getattr(sys.modules.get('jax.version'), '__version__', '')}".strip()
    if not any(importlib.util.find_spec(f"jax_cuda{major}_plugin") for major in messages.SUPPORTED_CUDA):
        messages.refuse_build(name, "the CPU only", "pip install 'jax[cuda13]'")
        return
    error = getattr(bridge, "_backend_errors", {}).get("cuda", "JAX has logged why")
    remedy = "correct that, as with pip install --upgrade 'jax[cuda13]'"
    messages.refuse_fallback(name, f"its CUDA plugin did not start: {error}", remedy)


def refuse_fallback(bridge: Any) -> None:
    find_backends = bridge.backends

    @functools.wraps(find_backends)
    def backends() -> Any:
        found = find_backends()
        if "cuda" not in found and not bridge.config.jax_platforms.value and not messages.gpus_are_hidden():
            explain_fallback(bridge)
        return found

    bridge.backends = backends
