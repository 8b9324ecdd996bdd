"""Builds Hugging Face's model of a transformer preset, and the AdamW that presets mean."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from harness import Record

# Presets that leave their vocabulary to the data have this one on `synthetic`.
SYNTHETIC_VOCABULARY = 65


@dataclass(frozen=True)
class Settings:
    """A preset's [model.transformer], with every default filled in."""

    family: str
    depth: int
    heads: int
    kv_heads: int
    width: int
    hidden: int
    context: int
    bias: bool
    vocabulary: int = SYNTHETIC_VOCABULARY
    dropout: float = 0.0
    tied: bool = True
    norm_eps: float = 1e-5
    rope_theta: float = 10000.0


def settings_of(table: Record) -> Settings:
    gpt2 = table["family"] == "gpt2"
    defaults = {"kv_heads": table["heads"], "hidden": 4 * table["width"], "bias": gpt2}
    return Settings(**defaults | table)


def new_model(s: Settings) -> nn.Module:
    """Returns the model. GPT-2 always has biases, so those that the preset lacks stay at zero."""
    import transformers  # here, as it is slow to import and lean.py runs without it

    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    config: Record = {
        "vocab_size": s.vocabulary,
        "tie_word_embeddings": s.tied,
        "bos_token_id": None,
        "eos_token_id": None,  # or generation could stop early
        "attn_implementation": "sdpa",
    }
    if s.family == "llama":
        config |= {
            "num_hidden_layers": s.depth,
            "num_attention_heads": s.heads,
            "num_key_value_heads": s.kv_heads,
            "hidden_size": s.width,
            "intermediate_size": s.hidden,
            "max_position_embeddings": s.context,
            "attention_dropout": s.dropout,
            "attention_bias": s.bias,
            "mlp_bias": s.bias,
            "rms_norm_eps": s.norm_eps,
            "rope_theta": float(s.rope_theta),
        }
        return transformers.LlamaForCausalLM(transformers.LlamaConfig(**config))  # type: ignore[no-untyped-call]
    config |= {
        "n_layer": s.depth,
        "n_head": s.heads,
        "n_embd": s.width,
        "n_inner": s.hidden,
        "n_positions": s.context,
        "layer_norm_epsilon": s.norm_eps,
        "activation_function": "gelu_pytorch_tanh",  # gelu_new, in one kernel
    }
    config |= dict.fromkeys(["embd_pdrop", "attn_pdrop", "resid_pdrop"], s.dropout)
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**config))  # type: ignore[no-untyped-call]
    for name, parameter in model.named_parameters():
        parameter.requires_grad_(s.bias or not name.endswith(".bias"))
    return model


def trained(model: nn.Module) -> dict[str, Tensor]:
    return {name: p for name, p in model.named_parameters() if p.requires_grad}


def adamw(model: nn.Module, table: Record, **options: bool) -> torch.optim.Optimizer:
    """Takes a preset's train.optimizer. Only matrices decay."""
    settings: Record = {name: value for name, value in table.items() if name != "type"}
    parameters = trained(model).values()
    groups: list[Record] = [
        {"params": [p for p in parameters if p.dim() > 1]},
        {"params": [p for p in parameters if p.dim() <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, **settings | options)


def loss(model: nn.Module, windows: Tensor) -> Tensor:
    """Each window has a token beyond the context. Hugging Face's own loss would be in float32."""
    logits = model(windows[:, :-1], use_cache=False).logits
    return functional.cross_entropy(logits.flatten(0, 1), windows[:, 1:].flatten())


def generate(model: nn.Module, prompts: Tensor, count: int) -> Tensor:
    """Returns the prompts with the likeliest tokens after each, by way of the key-value cache."""
    streams: Tensor = model.generate(  # type: ignore[operator]
        prompts,
        attention_mask=torch.ones_like(prompts),
        max_new_tokens=count,
        use_cache=True,
        do_sample=False,
    )
    return streams
