"""PyTorch: which builds can run, its own kernels in place of cuDNN's, and an allocator that `check` can see into."""

from __future__ import annotations

import os
import sys
from typing import Any

from warpglass_hooks import instruments, messages

ALLOCATOR_VARIABLES = ("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF")
# It asks CUDA for each tensor, at its exact size and in stream order.
UNPOOLED_BACKEND = "cudaMallocAsync"

_build_is_checked = False


def check_build(version: Any) -> None:
    global _build_is_checked
    if _build_is_checked:
        return
    _build_is_checked = True
    cuda = getattr(version, "cuda", None)
    if cuda is not None and int(cuda.split(".")[0]) in messages.SUPPORTED_CUDA:
        return
    built_for = f"CUDA {cuda}" if cuda else "ROCm" if getattr(version, "hip", None) else "the CPU only"
    name = f"PyTorch {getattr(version, '__version__', '')}".strip()
    messages.refuse_build(name, built_for, "pip install --force-reinstall torch")


def keep_cudnn_off(core: Any) -> None:
    """Programs often turn cuDNN on by hand, so the switch itself is held. torch.backends has not taken it yet."""
    switch = getattr(core, "_set_cudnn_enabled", None)
    if switch is None:
        return
    switch(False)
    core._set_cudnn_enabled = lambda _enabled: None
    if hasattr(core, "_set_sdp_use_cudnn"):
        core._set_sdp_use_cudnn(False)


def choose_allocator(_torch: Any) -> None:
    """Settings such as expandable_segments tune a pool, and do not choose one."""
    given = {name: os.environ[name] for name in ALLOCATOR_VARIABLES if os.environ.get(name)}
    if "check" not in instruments() or any("backend" in settings for settings in given.values()):
        return
    for name in given or ALLOCATOR_VARIABLES[:1]:
        os.environ[name] = ",".join(filter(None, [f"backend:{UNPOOLED_BACKEND}", given.get(name)]))


def pools_tensors() -> bool:
    torch = sys.modules["torch"]
    uncached = os.environ.get("PYTORCH_NO_CUDA_MEMORY_CACHING") == "1"
    return not uncached and torch.cuda.get_allocator_backend() != UNPOOLED_BACKEND


def finish(torch: Any) -> None:
    if hasattr(torch, "version"):
        check_build(torch.version)
    if "nan" in instruments() and hasattr(torch, "autograd"):
        # Autograd's own threads have no Python stack, so a NaN in a gradient would have no line.
        torch.autograd.set_multithreading_enabled(False)
    if (
        "check" in instruments()
        and hasattr(getattr(torch, "_C", None), "_cuda_getAllocatorBackend")
        and pools_tensors()
    ):
        messages.notice(
            "check cannot see the bounds of PyTorch's tensors",
            "its caching allocator pools them, which hides overruns, stale values and use after free",
            f"unset {' and '.join(ALLOCATOR_VARIABLES)}, or give backend:{UNPOOLED_BACKEND} there",
        )


def keep_first_choices_apart() -> None:
    """Inductor keeps its choices with its code, where a later run would take them for the best."""
    import getpass
    import tempfile

    usual = os.path.join(tempfile.gettempdir(), f"torchinductor_{getpass.getuser()}")
    folder = os.environ.get("TORCHINDUCTOR_CACHE_DIR") or usual
    if os.path.basename(folder) != "first-candidates":
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.path.join(folder, "first-candidates")


def configure_compiler(config: Any) -> None:
    # Inductor's own benchmark clears a cache over a hundred times for each candidate. Triton's is shortened.
    if hasattr(config, "use_experimental_benchmarker"):
        config.use_experimental_benchmarker = False
    if os.environ.get("WARPGLASS_AUTOTUNE") == "first":
        keep_first_choices_apart()
    # Trees of graphs need the caching allocator. Single graphs do not.
    if "check" in instruments() and getattr(sys.modules["torch"].version, "cuda", None) and not pools_tensors():
        config.triton.cudagraph_trees = False
