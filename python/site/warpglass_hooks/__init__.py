"""Fits Python's GPU frameworks to the simulator, as each is imported.

Every Python process of a run loads this file, so it imports nothing that Python's start has not.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# A module, and the function here that is called with it once it has run.
AFTER_IMPORT = {
    "torch.version": "pytorch.check_build",
    "torch._C": "pytorch.keep_cudnn_off",
    "torch": "pytorch.finish",
    "torch._inductor.config": "pytorch.configure_compiler",
    "torch.distributed.distributed_c10d": "distributed.drop_memory_hooks",
    "torch.distributed.fsdp._flat_param": "distributed.for_fsdp",
    "torch.distributed.fsdp._fully_shard._fsdp_param_group": "distributed.for_fully_shard",
    "torch.distributed.pipelining.stage": "distributed.for_pipelines",
    "triton.testing": "benchmarks.shorten",
    "triton.runtime.autotuner": "tuners.for_triton",
    "torch._inductor.runtime.triton_heuristics": "tuners.for_inductor_kernels",
    "torch._inductor.select_algorithm": "tuners.for_inductor_choices",
    "kernel_tuner.core": "tuners.for_kernel_tuner",
    "triton.runtime.jit": "line_info.for_triton",
    "triton.compiler.compiler": "parameters.for_triton",
    "numba.cuda.dispatcher": "parameters.for_numba",
    "numba.cuda.codegen": "grid_sync.for_numba",
    "numba.cuda.decorators": "line_info.for_numba",
    "cuda.bindings._bindings.cyruntime": "cuda_python.redirect_runtime",
    "cuda.bindings._internal.runtime": "cuda_python.redirect_runtime",
    "jax._src.hardware_utils": "jax_backend.show_gpu",
    "jax._src.xla_bridge": "jax_backend.refuse_fallback",
    "cupy": "cupy_arrays.prepare",
}
BEFORE_IMPORT = {"torch": "pytorch.choose_allocator", "jax._src.xla_bridge": "jax_backend.configure"}


def instruments() -> list[str]:
    """Those that watch this process, such as "check". None under `run`. See src/records/instrument_settings.h."""
    names = os.environ.get("WARPGLASS_INSTRUMENT", "").partition(":")[0]
    return names.split(",") if names else []


def call(hook: str, module: ModuleType) -> None:
    file, function = hook.split(".")
    getattr(__import__(f"{__name__}.{file}", fromlist=[function]), function)(module)


def own_package() -> ModuleSpec | None:
    """For a Python in which the wheel is not installed, the installation has `warpglass.watch` too."""
    from importlib.machinery import PathFinder

    return PathFinder.find_spec("warpglass", [os.path.join(os.path.dirname(os.path.dirname(__file__)), "fallback")])


class HookedLoader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, loader: Any) -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("loader"), name)

    def exec_module(self, module: Any) -> None:
        name = module.__spec__.name
        module.__spec__.loader = module.__loader__ = self.loader
        if name in BEFORE_IMPORT:
            call(BEFORE_IMPORT[name], module)
        self.loader.exec_module(module)
        call(AFTER_IMPORT[name], module)


class Finder:
    """Leaves the finding to the others, and wraps what they find."""

    def __init__(self) -> None:
        self.seeking: set[str] = set()  # Numba's finder asks all the others in turn, and so comes back here.

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if (name not in AFTER_IMPORT and name != "warpglass") or name in self.seeking:
            return None
        self.seeking.add(name)
        try:
            answers = (finder.find_spec(name, path, target) for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, answers), None)
        finally:
            self.seeking.discard(name)
        if name == "warpglass":  # A folder of that name, such as a checkout, is no package.
            return spec if spec is not None and spec.origin is not None else own_package()
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = HookedLoader(spec.loader)  # type: ignore[assignment]
        return spec


def install() -> None:
    sys.meta_path.insert(0, Finder())
    if os.environ.get("WARPGLASS_SPOOL"):
        from warpglass_hooks import stacks

        stacks.offer()
