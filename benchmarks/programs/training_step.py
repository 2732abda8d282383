"""One step of AdamW on a small GPT, with dropout and clipped gradients."""

import math

import torch
from torch.nn import functional
from transformer import CONTEXT, VOCABULARY, Gpt

torch.manual_seed(0)
model = Gpt().cuda()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
text = torch.randint(VOCABULARY, (4, CONTEXT + 1)).cuda()

logits, _ = model(text[:, :-1])
loss = functional.cross_entropy(logits.flatten(0, 1), text[:, 1:].flatten())
loss.backward()
norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
optimizer.step()

print(f"loss {loss.item():.6f}, gradient {norm.item():.6f}")
assert abs(loss.item() - math.log(VOCABULARY)) < 1
