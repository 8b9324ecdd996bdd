"""GPT-2 in the few operations that nanoGPT takes, which spares it Hugging Face's overhead."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hugging_face import Settings


class Block(nn.Module):
    def __init__(self, s: Settings) -> None:
        super().__init__()
        self.heads, self.dropout = s.heads, nn.Dropout(s.dropout)
        self.first_norm = nn.LayerNorm(s.width, s.norm_eps, bias=s.bias)
        self.qkv = nn.Linear(s.width, 3 * s.width, s.bias)
        self.attended = nn.Linear(s.width, s.width, s.bias)
        self.second_norm = nn.LayerNorm(s.width, s.norm_eps, bias=s.bias)
        self.up = nn.Linear(s.width, s.hidden, s.bias)
        self.down = nn.Linear(s.hidden, s.width, s.bias)

    def forward(self, x: Tensor, cache: Tensor | None, position: int) -> Tensor:
        """The cache is 2 x batch x heads x tokens x head width. Past a prompt, x is one token."""
        batch, length, width = x.shape
        parts = self.qkv(self.first_norm(x)).split(width, dim=2)
        q, k, v = (part.view(batch, length, self.heads, -1).transpose(1, 2) for part in parts)
        if cache is not None:
            keys, values = cache[:, :, :, : position + length]
            keys[:, :, position:], values[:, :, position:] = k, v
            k, v = keys, values
        y = functional.scaled_dot_product_attention(
            q, k, v, dropout_p=self.dropout.p * self.training, is_causal=position == 0
        )
        x = x + self.dropout(self.attended(y.transpose(1, 2).reshape(x.shape)))
        y = functional.gelu(self.up(self.second_norm(x)), approximate="tanh")
        out: Tensor = x + self.dropout(self.down(y))
        return out


class LeanGPT2(nn.Module):
    def __init__(self, s: Settings) -> None:
        super().__init__()
        self.settings, self.dropout = s, nn.Dropout(s.dropout)
        self.tokens = nn.Embedding(s.vocabulary, s.width)
        self.positions = nn.Embedding(s.context, s.width)
        self.blocks = nn.ModuleList(Block(s) for _ in range(s.depth))
        self.last_norm = nn.LayerNorm(s.width, s.norm_eps, bias=s.bias)
        self.head = self.tokens if s.tied else nn.Embedding(s.vocabulary, s.width)
        for parameter in self.parameters():
            if parameter.dim() > 1:
                nn.init.normal_(parameter, std=0.02)

    def forward(self, tokens: Tensor, caches: Tensor | None = None, position: int = 0) -> Tensor:
        """Returns a row of logits for each token or, with caches, for each stream's last."""
        places = self.positions.weight[position : position + tokens.shape[1]]
        x = self.dropout(self.tokens(tokens) + places)
        for index, block in enumerate(self.blocks):
            x = block(x, None if caches is None else caches[index], position)
        x = x.flatten(0, 1) if caches is None else x[:, -1]
        return functional.linear(self.last_norm(x), self.head.weight)

    @torch.inference_mode()
    def generate(self, prompts: Tensor, count: int) -> Tensor:
        """Returns the prompts with the likeliest tokens after each."""
        s, (batch, length) = self.settings, prompts.shape
        shape = s.depth, 2, batch, s.heads, length + count, s.width // s.heads
        caches, streams = self.head.weight.new_empty(shape), [prompts]
        for position in 0, *range(length, length + count - 1):
            streams.append(self(streams[-1], caches, position).argmax(1, keepdim=True))
        return torch.cat(streams, 1)
