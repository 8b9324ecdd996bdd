"""Builds a PyTorch twin of a transformer preset: Hugging Face's model, or a lean one."""

from dataclasses import replace

import torch
from torch import Tensor, nn

import hugging_face
from harness import parse_toml
from lean import LeanGPT2
from twin import Trainable

# Tensor cores need a padded vocabulary, so the lean model has one on a GPU, as nanoGPT does.
VOCABULARY_MULTIPLE = {"cpu": 1, "cuda": 64}


class HuggingFace(nn.Module):
    """Gives a model of Hugging Face's the methods of the lean one."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor) -> Tensor:
        logits: Tensor = self.model(tokens, use_cache=False).logits
        return logits.flatten(0, 1)

    def generate(self, prompts: Tensor, count: int) -> Tensor:
        return hugging_face.generate(self.model, prompts, count)


class LanguageTwin(Trainable):
    model: HuggingFace | LeanGPT2

    def __init__(self, toml: str, lean: bool, device: torch.device) -> None:
        super().__init__(toml)
        self.settings = s = hugging_face.settings_of(parse_toml(toml)["model"]["transformer"])
        self.device = device
        padding = -s.vocabulary % VOCABULARY_MULTIPLE[device.type] if lean else 0
        self.padding_parameters = padding * s.width * (1 if s.tied else 2)
        if lean:
            self.model = LeanGPT2(replace(s, vocabulary=s.vocabulary + padding))
        else:
            self.model = HuggingFace(hugging_face.new_model(s))
        self.model.to(device).train()

    def parameters(self) -> int:
        return super().parameters() - self.padding_parameters

    def tokens(self, streams: int, length: int) -> Tensor:
        return torch.randint(self.settings.vocabulary, [streams, length], device=self.device)

    def batch(self, size: int) -> tuple[Tensor, Tensor]:
        context = self.settings.context
        return self.tokens(size, context), self.tokens(size, context).flatten()
