"""PyTorch's kernels without tensor cores, at the sizes of small models. Inputs are made on the host."""

import torch
import torch.nn.functional as F

torch.manual_seed(0)
torch.backends.cudnn.enabled = False
images, volumes = torch.randn(10, 160, 40, 40).cuda(), torch.randn(6, 24, 16, 40, 40).cuda()
rows, tokens = torch.randn(3584, 1408).cuda(), torch.randn(4608, 1664).bfloat16().cuda()
labels, columns = torch.randint(3584, (7000,)).cuda(), torch.randint(1408, (3584, 512)).cuda()
mask, slopes = (torch.rand(3584, 1408) < 0.3).cuda(), torch.rand(160).cuda()
grid, scales = (torch.rand(10, 28, 28, 2) * 2 - 1).cuda(), torch.randn(1664).bfloat16().cuda()
aten = torch.ops.aten

F.adaptive_avg_pool2d(images, 10)
F.avg_pool3d(volumes, 2)
F.interpolate(images[:1], scale_factor=1.5, mode="bilinear")
F.grid_sample(images, grid, align_corners=False)
F.pad(images, (2, 2, 2, 2), mode="replicate")
F.unfold(images[:1], 3)
F.prelu(images, slopes)
F.hardswish(images)
images.contiguous(memory_format=torch.channels_last)
images.amax((2, 3))
F.glu(tokens)
F.gelu(tokens, approximate="tanh")
F.layer_norm(tokens, (1664,), scales, scales)
F.embedding(labels, rows)
aten.silu_backward(tokens, tokens)
aten._softmax_backward_data(tokens, tokens, -1, torch.bfloat16)
tokens.float()
tokens.sum(-1)
tokens * scales
F.softplus(rows)
F.smooth_l1_loss(rows, rows, reduction="none")
rows.softmax(-1)
rows.gather(1, columns)
rows.cumsum(0)
rows.tril()
rows.std(1)
rows.argmin(1)
torch.where(mask, rows, rows)
torch.addcdiv(rows, rows, rows)
torch.atan2(rows, rows)
torch.cat([rows, rows], 1)
torch.cuda.synchronize()
