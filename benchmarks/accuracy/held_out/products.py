"""The kernels of development/tensor_cores.py, at other shapes, types and tiles."""

import sys
from pathlib import Path

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend

sys.path.append(str(Path(__file__).parents[1]))
from tensor_kernels import attention, compiled, flex, grouped, quantised, random, set_up, tile

set_up()
flash, efficient = SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION
attention(flash, (4, 14, 576, 64), torch.bfloat16, is_causal=True)
attention(flash, (3, 12, 640, 128), torch.float16)
attention(flash, (5, 16, 640, 32), torch.bfloat16, is_causal=True)
attention(flash, (5, 8, 768, 96), torch.float16)
attention(flash, (4, 7, 512, 192), torch.bfloat16)
attention(flash, (4, 14, 512, 64), torch.bfloat16, goes_back=True)
attention(flash, (5, 10, 256, 128), torch.float16, goes_back=True)
attention(efficient, (4, 12, 448, 64), torch.bfloat16, is_causal=True)
attention(efficient, (3, 12, 448, 128), torch.float16)
attention(efficient, (5, 12, 384, 32), torch.float16)
attention(efficient, (3, 10, 320, 64), torch.float32, is_causal=True)

grouped(5, 640, 1280, 1024)
grouped(4, 896, 1536, 1280)
grouped(10, 192, 1792, 896)
quantised(2, 7168, 3072)
quantised(24, 4608, 2048)

for (m, n, k), dtype, chosen in [
    ((2304, 2048, 896), torch.bfloat16, tile(128, 128, 64, 3, 4)),
    ((1280, 2816, 2304), torch.float16, tile(128, 128, 64, 5, 8)),
    ((3584, 896, 640), torch.float16, tile(64, 128, 64, 3, 4)),
    ((896, 1280, 2048), torch.bfloat16, tile(64, 64, 64, 3, 8)),
    ((640, 1792, 896), torch.float16, tile(64, 32, 32, 5, 8)),
    ((96, 5120, 1792), torch.bfloat16, tile(32, 64, 32, 5, 8)),
    ((2048, 1536, 1408), torch.float16, tile(128, 64, 32, 4, 8)),
]:
    compiled(torch.mm, chosen, random(m, k, dtype=dtype), random(k, n, dtype=dtype))
compiled(F.linear, tile(128, 128, 32, 3, 4), random(2560, 768), random(1536, 768))
compiled(F.linear, tile(64, 128, 64, 3, 4), random(1792, 1152), random(1536, 1152))
compiled(torch.bmm, tile(64, 64, 64, 3, 8), random(40, 448, 256), random(40, 256, 256))
compiled(torch.bmm, tile(128, 128, 64, 3, 4), random(14, 512, 896), random(14, 896, 512))

flex((2, 16, 896, 64))
flex((3, 8, 512, 128))
flex((4, 10, 512, 64), lambda score, _batch, _head, query, key: torch.where(query >= key, score, -1e9))
flex((3, 10, 640, 64), lambda score, _batch, _head, _query, _key: 30 * torch.sigmoid(score / 30))
torch.cuda.synchronize()
