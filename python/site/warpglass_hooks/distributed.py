"""Fits torch.distributed to `check`, and to the allocator that `check` gives PyTorch."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable
from typing import Any

from warpglass_hooks import instruments, pytorch

# ProcessGroupNCCL::attachMemoryHook and detachMemoryHook.
NCCL_MEMORY_HOOKS = [f"_ZN4c10d5nccl216ProcessGroupNCCL16{verb}MemoryHookEv" for verb in ("attach", "detach")]


def is_unpooled() -> bool:
    torch = sys.modules["torch"]
    if "check" not in instruments() or not hasattr(torch._C, "_cuda_getAllocatorBackend"):
        return False
    return bool(torch._C._cuda_getAllocatorBackend() == pytorch.UNPOOLED_BACKEND)


def drop_memory_hooks(_c10d: Any) -> None:
    """Process groups register the caching allocator's segments with NCCL, for speed, and abort on another allocator."""
    if not is_unpooled():
        return
    import ctypes
    import os

    try:
        library = ctypes.CDLL("libtorch_cuda.so", os.RTLD_NOLOAD)
        hooks = [ctypes.cast(library[name], ctypes.c_void_p).value or 0 for name in NCCL_MEMORY_HOOKS]
    except (OSError, AttributeError):  # Older releases register nothing unless they are asked to.
        return
    with open("/proc/self/mem", "r+b", buffering=0) as memory:
        for hook in hooks:
            memory.seek(hook)
            memory.write(b"\xc3")  # ret


def record_gradients_after(owner: Any, name: str, parameters_of: Callable[[Any], Iterable[Any]]) -> None:
    """FSDP makes gradients in a stream of its own, and never records that the optimiser's stream uses them. It relies
    on the caching allocator, which gives freed memory to the same stream alone."""
    method = getattr(owner, name, None)
    if method is None or not is_unpooled():
        return

    @functools.wraps(method)
    def recording(self: Any, *arguments: Any, **options: Any) -> Any:
        result = method(self, *arguments, **options)
        for parameter in parameters_of(self):
            gradient = getattr(parameter.grad, "_local_tensor", parameter.grad)
            if gradient is not None and gradient.is_cuda:
                gradient.record_stream(sys.modules["torch"].cuda.current_stream(gradient.device))
        return result

    setattr(owner, name, recording)


def for_fsdp(module: Any) -> None:
    handle = getattr(module, "FlatParamHandle", None)
    record_gradients_after(handle, "prepare_gradient_for_optim", lambda each: [each.flat_param])


def for_fully_shard(module: Any) -> None:
    group = getattr(module, "FSDPParamGroup", None)
    record_gradients_after(group, "finalize_backward", lambda each: [one.sharded_param for one in each.fsdp_params])


def for_pipelines(module: Any) -> None:
    """A stage learns its outputs' shapes by running on empty tensors, and drops the results."""
    to_tensor = getattr(getattr(module, "PipelineStage", None), "_to_tensor", None)
    if to_tensor is None or "check" not in instruments():
        return

    def zeroed(stage: Any, given: Any) -> Any:
        tensor = to_tensor(stage, given)
        if not isinstance(given, sys.modules["torch"].Tensor):
            tensor.detach().zero_()
        return tensor

    module.PipelineStage._to_tensor = zeroed
