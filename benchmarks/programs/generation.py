"""A small GPT samples 32 tokens from its 40 likeliest, with a cache of keys and values. The host reads each one."""

import torch
from transformer import VOCABULARY, Gpt

torch.manual_seed(0)
model = Gpt().half().cuda().eval()
tokens, pasts, text = torch.randint(VOCABULARY, (1, 16)).cuda(), None, []
with torch.inference_mode():
    for _ in range(32):
        logits, pasts = model(tokens, pasts)
        likeliest = logits[:, -1].float().topk(40)
        tokens = likeliest.indices.gather(1, torch.multinomial(likeliest.values.softmax(-1), 1))
        text.append(tokens.item())

print(*text)
assert len(set(text)) > 8
