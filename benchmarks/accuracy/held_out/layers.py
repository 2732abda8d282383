"""PyTorch's kernels without tensor cores, at the sizes of small models. Inputs are made on the host."""

import torch
import torch.nn.functional as F

torch.manual_seed(0)
torch.backends.cudnn.enabled = False
images, volumes = torch.randn(22, 80, 36, 36).cuda(), torch.randn(5, 28, 16, 36, 36).cuda()
rows, tokens = torch.randn(2944, 1792).cuda(), torch.randn(5888, 1152).half().cuda()
labels, columns = torch.randint(2944, (4700,)).cuda(), torch.randint(1792, (2944, 640)).cuda()
mask, scales = (torch.rand(2944, 1792) < 0.4).cuda(), torch.randn(1152).half().cuda()
aten = torch.ops.aten

F.adaptive_max_pool2d(images, 9)
F.avg_pool3d(volumes, 2)
F.interpolate(images[:2], scale_factor=2, mode="nearest-exact")
F.pixel_unshuffle(images, 2)
F.unfold(images[:1], 3, padding=1)
F.mish(images)
images.amin((2, 3))
F.elu(tokens)
F.layer_norm(tokens, (1152,), scales, scales)
F.embedding(labels, rows)
aten.gelu_backward(tokens, tokens)
aten._log_softmax_backward_data(tokens, tokens, -1, torch.float16)
tokens.mean(-1)
tokens + scales
rows.t().contiguous()
rows.log_softmax(-1)
rows.gather(1, columns)
rows.cumprod(0)
rows.max(1)
torch.hypot(rows, rows)
torch.where(mask, rows, rows)
torch.stack([rows, rows], 1)
torch.cuda.synchronize()
