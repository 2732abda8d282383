"""cuda-python's runtime bindings, whose stripped static runtime is the newest, and may be newer than any we know.

Its modules reach that runtime through one table of C functions, so the table is pointed at ours.
"""

from __future__ import annotations

import ctypes
import importlib
import os
from typing import Any

from warpglass_hooks import messages

# CUDA 12's header gives these another name through a macro.
RENAMED_IN_12 = {"cudaGetDeviceProperties", "cudaStreamGetCaptureInfo"}

_set_pointer = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)(
    ("PyCapsule_SetPointer", ctypes.pythonapi)
)
_refusals: list[Any] = []  # A callback lives only as long as its object.


def refusal(name: str) -> Any:
    """For a function of a release that we do not know."""
    _refusals.append(ctypes.CFUNCTYPE(None)(lambda: messages.core().warpglass_entry_point(name.encode())))
    return _refusals[-1]


def redirect_runtime(bindings: Any) -> None:
    version = importlib.import_module("cuda.bindings._version").__version__
    major = int(version.split(".")[0])
    if major not in messages.SUPPORTED_CUDA:
        messages.refuse_build(f"cuda-python {version}", f"CUDA {major}", "pip install 'cuda-python==13.*'")
        return
    runtime = ctypes.CDLL(f"libcudart.so.{major}")
    per_thread = os.environ.get("CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM", "0") != "0"
    for key, capsule in getattr(bindings, "__pyx_capi__", {}).items():
        if not key.startswith("_cuda"):
            continue
        name = key[1:] + ("_v2" if major == 12 and key[1:] in RENAMED_IN_12 else "")
        spellings = (f"{name}_ptsz", f"{name}_ptds", name) if per_thread else (name,)
        function = next((runtime[each] for each in spellings if hasattr(runtime, each)), None)
        _set_pointer(capsule, ctypes.cast(function or refusal(name), ctypes.c_void_p))
