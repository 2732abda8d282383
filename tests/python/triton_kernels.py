"""The kinds of kernel that Triton's users write first."""

import torch
import triton
import triton.language as tl


@triton.jit
def add_kernel(x, y, total, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(total + at, tl.load(x + at, at < count) + tl.load(y + at, at < count), at < count)


def add(x, y):
    total = torch.empty_like(x)
    add_kernel[(triton.cdiv(len(x), 512),)](x, y, total, len(x), 512)
    return total


@triton.jit
def softmax_kernel(x, result, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + columns
    row = tl.load(x + at, columns < width, -float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(result + at, powers / tl.sum(powers), columns < width)


def softmax(x):
    result = torch.empty_like(x)
    softmax_kernel[(len(x),)](x, result, x.shape[1], triton.next_power_of_2(x.shape[1]))
    return result


@triton.jit
def standardised(x, at, inside, width):
    row = tl.load(x + at, inside, 0.0)
    centred = tl.where(inside, row - tl.sum(row) / width, 0.0)
    scale = tl.rsqrt(tl.sum(centred * centred) / width + 1e-5)
    return centred * scale, scale


@triton.jit
def norm_kernel(x, weight, bias, result, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at, inside = tl.program_id(0) * width + columns, columns < width
    unit, _ = standardised(x, at, inside, width)
    tl.store(result + at, unit * tl.load(weight + columns, inside) + tl.load(bias + columns, inside), inside)


# Rows add to the shared gradients under a lock, so blocks wait for each other.
@triton.jit
def norm_gradient_kernel(x, weight, slope, dx, dweight, dbias, lock, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at, inside = tl.program_id(0) * width + columns, columns < width
    unit, scale = standardised(x, at, inside, width)
    dy = tl.load(slope + at, inside, 0.0)
    dunit = dy * tl.load(weight + columns, inside, 0.0)
    tl.store(dx + at, (dunit - (tl.sum(dunit) + unit * tl.sum(dunit * unit)) / width) * scale, inside)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(dweight + columns, tl.load(dweight + columns, inside) + dy * unit, inside)
    tl.store(dbias + columns, tl.load(dbias + columns, inside) + dy, inside)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


def layer_norm(x, weight, bias, slope):
    """The result, and the gradients of the three inputs."""
    result, dx, dweight, dbias = map(torch.zeros_like, (x, x, weight, bias))
    width, lock = x.shape[1], torch.zeros(1, dtype=torch.int32, device=x.device)
    block = triton.next_power_of_2(width)
    norm_kernel[(len(x),)](x, weight, bias, result, width, block)
    norm_gradient_kernel[(len(x),)](x, weight, slope, dx, dweight, dbias, lock, width, block)
    return result, dx, dweight, dbias


@triton.autotune(
    [triton.Config({"TILE": 32}, num_warps=2, num_stages=2), triton.Config({"TILE": 64}, num_warps=4, num_stages=3)],
    key=["m", "n", "k"],
)
@triton.jit
def matmul_kernel(a, b, c, m, n, k, TILE: tl.constexpr):
    rows = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None]
    columns = (tl.program_id(1) * TILE + tl.arange(0, TILE))[None, :]
    total = tl.zeros((TILE, TILE), c.dtype.element_ty)
    for start in range(0, k, 32):
        inner = start + tl.arange(0, 32)
        left = tl.load(a + rows * k + inner[None, :], (rows < m) & (inner[None, :] < k), 0)
        right = tl.load(b + inner[:, None] * n + columns, (inner[:, None] < k) & (columns < n), 0)
        total = tl.dot(left, right, total, out_dtype=c.dtype.element_ty)
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


def matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    c = torch.empty(m, n, dtype=torch.float32 if a.is_floating_point() else torch.int32, device=a.device)
    matmul_kernel[lambda chosen: (triton.cdiv(m, chosen["TILE"]), triton.cdiv(n, chosen["TILE"]))](a, b, c, m, n, k)
    return c


# Causal, with a running softmax. Descriptors become TMA on an H100, and plain loads on an A100.
@triton.jit
def attention_kernel(q, k, v, result, length, DEPTH: tl.constexpr, TILE: tl.constexpr):
    head, first = tl.program_id(1) * length * DEPTH, tl.program_id(0) * TILE
    queries = tl.make_tensor_descriptor(q + head, [length, DEPTH], [DEPTH, 1], [TILE, DEPTH]).load([first, 0])
    keys = tl.make_tensor_descriptor(k + head, [length, DEPTH], [DEPTH, 1], [TILE, DEPTH])
    values = tl.make_tensor_descriptor(v + head, [length, DEPTH], [DEPTH, 1], [TILE, DEPTH])
    highest = tl.full((TILE,), -float("inf"), tl.float32)
    mass, total = tl.zeros((TILE,), tl.float32), tl.zeros((TILE, DEPTH), tl.float32)
    for start in range(0, first + TILE, TILE):
        scores = tl.dot(queries, keys.load([start, 0]).T) * DEPTH**-0.5
        seen = first + tl.arange(0, TILE)[:, None] >= start + tl.arange(0, TILE)[None, :]
        scores = tl.where(seen, scores, -float("inf"))
        higher = tl.maximum(highest, tl.max(scores, 1))
        powers, decay = tl.exp(scores - higher[:, None]), tl.exp(highest - higher)
        total = tl.dot(powers.to(queries.dtype), values.load([start, 0]), total * decay[:, None])
        mass, highest = mass * decay + tl.sum(powers, 1), higher
    results = tl.make_tensor_descriptor(result + head, [length, DEPTH], [DEPTH, 1], [TILE, DEPTH])
    results.store([first, 0], (total / mass[:, None]).to(queries.dtype))


def attention(q, k, v):
    triton.set_allocator(lambda size, _alignment, _stream: torch.empty(size, dtype=torch.int8, device=q.device))
    (heads, length, depth), result = q.shape, torch.empty_like(q)
    attention_kernel[(triton.cdiv(length, 64), heads)](q, k, v, result, length, depth, 64)
    return result
