"""Launches tensor-core kernels of others: FlashAttention, CUTLASS, tinygemm, and Inductor's templates."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch._inductor import config
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.flex_attention import flex_attention

Function = Callable[..., torch.Tensor]


def set_up() -> None:
    torch.manual_seed(0)
    torch.backends.cudnn.enabled = False
    config.compile_threads = 1
    config.triton.autotune_pointwise = False


def random(*shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
    return torch.randn(shape).to(dtype).cuda()


def attention(
    backend: SDPBackend, shape: tuple[int, ...], dtype: torch.dtype, is_causal: bool = False, goes_back: bool = False
) -> None:
    q, k, v = (random(*shape, dtype=dtype).requires_grad_(goes_back) for _ in range(3))
    with sdpa_kernel(backend):
        out = F.scaled_dot_product_attention(q, k, v, is_causal=is_causal)
    if goes_back:
        torch.autograd.grad(out, (q, k, v), random(*shape, dtype=dtype))


def grouped(groups: int, m: int, n: int, k: int) -> None:
    torch._grouped_mm(random(groups, m, k), random(groups, n, k).transpose(1, 2))


def quantised(m: int, n: int, k: int) -> None:
    weights = torch.randint(1 << 31, (n // 8, k // 128, 32, 4), dtype=torch.int32).cuda()
    torch._weight_int4pack_mm(random(m, k), weights, 128, random(k // 128, n, 2))


def tile(m: int, n: int, k: int, stages: int, warps: int) -> str:
    return f"BLOCK_K={k}, BLOCK_M={m}, BLOCK_N={n},.*num_stages={stages}, num_warps={warps}"


def compiled(function: Function, chosen: str, *inputs: torch.Tensor) -> None:
    """With one candidate left, Inductor runs no benchmark."""
    torch.compiler.reset()
    only = {"test_configs.autotune_choice_desc_regex": chosen, "test_configs.autotune_choice_name_regex": "triton"}
    with config.patch(max_autotune_gemm=True, max_autotune_gemm_backends="TRITON", **only):
        torch.compile(function, dynamic=False)(*inputs)


def flex(shape: tuple[int, ...], change: Function | None = None) -> None:
    torch.compiler.reset()
    torch.compile(flex_attention, dynamic=False)(*(random(*shape) for _ in range(3)), change)
