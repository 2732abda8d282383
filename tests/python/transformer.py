"""A small language model that learns to count, with dropout, so that the GPU's random numbers matter too."""

import numpy as np
import torch
from torch import nn

WORDS, WIDTH, LENGTH, BATCH = 32, 32, 16, 4


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(WORDS, WIDTH)
        self.places = nn.Embedding(LENGTH, WIDTH)
        layer = nn.TransformerEncoderLayer(WIDTH, 2, 64, 0.1, "gelu", batch_first=True, norm_first=True)
        self.layers = nn.TransformerEncoder(layer, 2, nn.LayerNorm(WIDTH), enable_nested_tensor=False)
        self.head = nn.Linear(WIDTH, WORDS)

    def forward(self, tokens):
        mask = nn.Transformer.generate_square_subsequent_mask(LENGTH, tokens.device)
        return self.head(self.layers(self.words(tokens) + self.places.weight, mask, is_causal=True))


def train(steps=10):
    random = np.random.default_rng(1)
    model = Model()
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if "norm" not in name:
                parameter.copy_(torch.from_numpy(random.random(parameter.shape) * 0.4 - 0.2))
    model.cuda()
    torch.manual_seed(1)
    optimiser = torch.optim.AdamW(model.parameters(), 1e-2)
    losses = []
    for _ in range(steps):
        starts = (random.random((BATCH, 1)) * WORDS).astype(np.int64)
        tokens = torch.from_numpy((starts + np.arange(LENGTH + 1)) % WORDS).cuda()
        loss = nn.functional.cross_entropy(model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        losses.append(loss.item())
    return losses
