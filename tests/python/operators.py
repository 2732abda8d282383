"""PyTorch operators with small inputs, for comparing a GPU with the CPU and with a card's record."""

import zlib
from dataclasses import dataclass
from typing import Callable

import numpy as np
import torch
import torch.nn.functional as F


@dataclass(frozen=True)
class Operator:
    function: Callable
    inputs: tuple
    uses_blas: bool = False


# An input is made from NumPy's uniform numbers, whose bits are the same on every machine.
def between(low, high, *shape):
    return lambda random: torch.from_numpy((random.random(shape) * (high - low) + low).astype(np.float32))


def real(*shape):
    return between(-2, 2, *shape)


def positive(*shape):
    return between(0.25, 3, *shape)


def index(limit, *shape):
    return lambda random: torch.from_numpy((random.random(shape) * limit).astype(np.int64))


def cast(dtype, make):
    return lambda random: make(random).to(dtype)


def permutation(size):
    return lambda random: torch.from_numpy(np.argsort(random.random(size)))


OPERATORS = {}


def add(name, function, *inputs, uses_blas=False):
    assert name not in OPERATORS
    OPERATORS[name] = Operator(function, inputs, uses_blas)


def add_each(module, names, *inputs):
    for name in names.split():
        add(name, getattr(module, name), *inputs)


X, POSITIVE, UNIT = real(7, 45), positive(7, 45), between(-0.9, 0.9, 7, 45)
PROBABILITY, IMAGE, CLASSES = between(0.05, 0.95, 7, 45), real(2, 4, 9, 10), index(45, 7)

add_each(torch, "abs neg exp exp2 expm1 sin cos tanh sinh cosh atan asinh erf erfc sigmoid square sinc frac floor", X)
add_each(torch, "log log2 log10 log1p sqrt rsqrt reciprocal lgamma digamma", POSITIVE)
add_each(torch, "tan asin acos atanh erfinv", UNIT)
add_each(F, "relu gelu silu elu selu mish softplus leaky_relu hardtanh hardswish logsigmoid softshrink", X)
add_each(torch, "add sub mul atan2 maximum minimum hypot logaddexp copysign", X, real(45))
add_each(torch, "div fmod remainder xlogy", X, POSITIVE)
add_each(torch, "lerp addcmul", X, X, UNIT)
add("pow", torch.pow, POSITIVE, X)
add("logit", torch.logit, PROBABILITY)
add("clamp", lambda x: x.clamp(-1, 0.5), X)
add("where", lambda x, y: torch.where(x > y, x, y * 2), X, X)
add("masked_fill", lambda x: x.masked_fill(x < 0, 3), X)
add("prelu", F.prelu, IMAGE, positive(4))
add("glu", F.glu, IMAGE)

for name in "sum mean amax amin var std logsumexp cumsum logcumsumexp softmax log_softmax".split():  # noqa: SIM905
    add(name, lambda x, name=name: getattr(torch, name)(x, 1), X)
add("prod", lambda x: x.prod(0), between(0.5, 1.5, 7, 45))
add("cumprod", lambda x: x.cumprod(0), between(0.5, 1.5, 7, 45))
add("max", lambda x: x.max(1).values, X)
add("median", lambda x: x.median(1).values, X)
add("cummax", lambda x: x.cummax(1).values, X)
add("vector_norm", lambda x: torch.linalg.vector_norm(x, dim=0), X)
add("sum_of_many_blocks", torch.sum, positive(300_000))
add("softmax_of_long_rows", lambda x: x.softmax(1), real(3, 5000))

add("sort", lambda x: x.sort(1).values, X)
add("sort_of_many_blocks", lambda x: x.sort(stable=True).values, real(20_000))
add("topk", lambda x: x.topk(5).values, X)
add("kthvalue", lambda x: x.kthvalue(9).values, X)
add("cat", lambda x, y: torch.cat([x, y], 1), X, X)
add("stack", lambda x, y: torch.stack([x, y], 2), X, X)
add("flip", lambda x: x.flip(0, 1), X)
add("roll", lambda x: x.roll(3, 1), X)
add("repeat", lambda x: x.repeat(2, 3), X)
add("permute", lambda x: x.permute(3, 1, 0, 2).contiguous(), IMAGE)
add_each(torch, "tril triu diag_embed", real(6, 6))
add("unfold", lambda x: F.unfold(x, 3), IMAGE)
add("pixel_shuffle", lambda x: F.pixel_shuffle(x, 2), IMAGE)
add("pad", lambda x: F.pad(x, (1, 2, 2, 1)), IMAGE)
add("reflection_pad", lambda x: F.pad(x, (1, 2, 2, 1), "reflect"), IMAGE)
add("gather", lambda x, at: x.gather(1, at), X, index(45, 7, 20))
add("scatter_add", lambda x, at, y: x.scatter_add(1, at, y), X, index(45, 7, 20), real(7, 20))
add("index_select", lambda x, at: x.index_select(1, at), X, permutation(45))
add("index_add", lambda x, at, y: x.index_add(1, at, y), X, permutation(45), X)
add("index", lambda x, at: x[:, at], X, index(45, 30))
add("index_put", lambda x, at, y: x.index_put((at,), y, accumulate=True), X, index(7, 5), real(5, 45))
add("masked_select", lambda x: x.masked_select(x > 0), X)
add("embedding", F.embedding, index(7, 3, 11), X)
add("embedding_bag", F.embedding_bag, index(7, 3, 4), X)

add("layer_norm", lambda x, w, b: F.layer_norm(x, (45,), w, b), X, real(45), real(45))
add("rms_norm", lambda x, w: F.rms_norm(x, (45,), w), X, real(45))
add("group_norm", lambda x, w, b: F.group_norm(x, 2, w, b), IMAGE, real(4), real(4))
add("batch_norm", lambda x, w, b: F.batch_norm(x, None, None, w, b, training=True), IMAGE, real(4), real(4))
add("instance_norm", F.instance_norm, IMAGE)
add("normalize", F.normalize, X)
add("cosine_similarity", F.cosine_similarity, X, X)
add("max_pool2d", lambda x: F.max_pool2d(x, 2), IMAGE)
add("avg_pool2d", lambda x: F.avg_pool2d(x, 3, 2), IMAGE)
add("adaptive_avg_pool2d", lambda x: F.adaptive_avg_pool2d(x, (3, 5)), IMAGE)
add("upsample_nearest", lambda x: F.interpolate(x, scale_factor=2), IMAGE)
add("upsample_bilinear", lambda x: F.interpolate(x, scale_factor=2, mode="bilinear"), IMAGE)
add("grid_sample", lambda x, grid: F.grid_sample(x, grid, align_corners=False), IMAGE, between(-1, 1, 2, 3, 3, 2))
add("depthwise_conv2d", lambda x, w: F.conv2d(x, w, groups=4), IMAGE, between(-0.5, 0.5, 4, 1, 3, 3))
add_each(F, "mse_loss l1_loss smooth_l1_loss huber_loss", X, X)
add_each(F, "cross_entropy nll_loss multi_margin_loss", X, CLASSES)
add_each(F, "binary_cross_entropy binary_cross_entropy_with_logits", PROBABILITY, PROBABILITY)
add("kl_div", lambda x, y: F.kl_div(x, y, reduction="batchmean"), X, PROBABILITY)
add("attention", F.scaled_dot_product_attention, *[between(-1, 1, 1, 2, 24, 16)] * 3)

for dtype in (torch.float16, torch.bfloat16, torch.float64):
    suffix = str(dtype).split(".")[1]
    add(f"mul_{suffix}", torch.mul, cast(dtype, X), cast(dtype, X))
    add(f"exp_{suffix}", torch.exp, cast(dtype, X))
    add(f"sum_{suffix}", lambda x: x.sum(1), cast(dtype, POSITIVE))

A, B = between(-1, 1, 9, 20), between(-1, 1, 20, 13)
add("mm", torch.mm, A, B, uses_blas=True)
add("mv", torch.mv, A, real(20), uses_blas=True)
add("dot", torch.dot, real(20), real(20), uses_blas=True)
add("addmm", torch.addmm, real(13), A, B, uses_blas=True)
add("linear", F.linear, real(2, 5, 20), A, real(9), uses_blas=True)
add("bmm", torch.bmm, real(3, 5, 8), real(3, 8, 6), uses_blas=True)
add("einsum", lambda x, y: torch.einsum("bij,jk->bki", x, y), real(2, 5, 20), B, uses_blas=True)
add("conv2d", F.conv2d, IMAGE, between(-0.3, 0.3, 3, 4, 3, 3), real(3), uses_blas=True)
add("conv_transpose2d", F.conv_transpose2d, IMAGE, between(-0.3, 0.3, 4, 2, 2, 2), uses_blas=True)


def evaluate(name, device):
    """The result, and then the gradient of each floating-point input, on the CPU."""
    random = np.random.default_rng(zlib.crc32(name.encode()))
    inputs = [make(random).to(device) for make in OPERATORS[name].inputs]
    variables = [tensor.requires_grad_() for tensor in inputs if tensor.is_floating_point()]
    result = OPERATORS[name].function(*inputs)
    weights = torch.as_tensor(np.asarray(random.random(result.shape) * 2 - 1)).to(result.dtype)
    gradients = torch.autograd.grad(result, variables, weights.to(device))
    return [tensor.detach().cpu() for tensor in (result, *gradients)]
