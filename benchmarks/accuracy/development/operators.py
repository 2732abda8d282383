"""PyTorch's other kernels, at the sizes of small vision and language models. Inputs are made on the host."""

import torch
import torch.nn.functional as F

torch.manual_seed(0)
torch.backends.cudnn.enabled = False
images, rows = torch.randn(16, 96, 56, 56).cuda(), torch.randn(3072, 1536).cuda()
halves, channels = torch.randn(6144, 1024).half().cuda(), torch.randn(96).cuda()
indices = torch.randint(3072, (5000,)).cuda()

F.group_norm(images, 32)
F.batch_norm(images, None, None, channels, channels, training=True)
F.max_pool2d(images, 3, 2)
F.avg_pool2d(images, 2)
F.interpolate(images[:2], scale_factor=2, mode="nearest")
F.conv2d(images[:8], torch.randn(96, 1, 3, 3).cuda(), padding=1, groups=96)
F.pad(images, (1, 1, 1, 1), mode="reflect")
F.pixel_shuffle(images, 2)
images.mean((2, 3))
F.rms_norm(halves, (1024,))
F.log_softmax(halves, -1)
F.silu(halves)
halves.argmax(1)
halves.var(0)
rows.triu()
rows.roll(7, 1)
rows.flip(0)
torch.lerp(rows, rows, 0.3)
rows[indices]
rows[:512].sort(1)
rows.norm()
torch.cuda.synchronize()
