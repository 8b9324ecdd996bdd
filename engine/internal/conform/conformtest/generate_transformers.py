"""Trains tiny models of Hugging Face's, has them write, and records it in testdata/transformers.

Run it with PYTHONPATH=scripts. The models are in float64, but Llama's norms and angles are
in float32 whatever their type, so the files may differ by that much between machines.
"""

import argparse
import json
import math
import shutil
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from generate import TESTDATA, Key, narrowed
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

import hugging_face
from harness import Record
from hugging_face import Settings

FOLDER = TESTDATA / "transformers"
BATCH, PROMPT_TOKENS = 3, 4
RATES = (0.004, 0.008, 0.012, 0.0102, 0.0066, 0.003)  # a warm-up, and then a fall
# A small epsilon would magnify the rounding of a gradient near 0 by rate / epsilon.
OPTIMIZER: Record = {"betas": (0.85, 0.95), "eps": 1e-3, "weight_decay": 0.3}
# With the two likeliest tokens nearer than this, float32 may take the other.
LEAST_MARGIN = 1e-3
LEAST_DISTINCT_TOKENS = 8
CHECK_TOLERANCE = 1e-5  # of a tensor's largest value


@dataclass(frozen=True)
class Run:
    settings: Settings
    saved_as: torch.dtype  # of the first weights
    clip: float  # which some steps' gradients pass, and some do not
    prefix: bool = True


# Family, depth, heads, heads of keys and values, width, hidden width, context, bias, vocabulary.
RUNS = {
    "gpt2": Run(Settings("gpt2", 2, 3, 3, 15, 22, 13, True, 67), torch.float32, 2.1, prefix=False),
    "gpt2-untied": Run(
        Settings("gpt2", 1, 2, 2, 14, 17, 19, False, 29, tied=False, norm_eps=0.01),
        torch.float16,
        2.1,
    ),
    "llama": Run(
        Settings("llama", 1, 3, 1, 18, 21, 17, False, 71, rope_theta=50), torch.float16, 3.2
    ),
    "llama-untied": Run(
        Settings("llama", 2, 6, 2, 24, 13, 11, False, 23, tied=False, norm_eps=0.01),
        torch.bfloat16,
        5.1,
    ),
}


def first_model(run: Run, file: Path) -> nn.Module:
    """Draws weights large enough for every part to matter, and has Hugging Face save them."""
    model = hugging_face.new_model(run.settings)
    with torch.no_grad():
        for index, (name, value) in enumerate(hugging_face.trained(model).items()):
            noise = Key.new("weights").sub(index).uniform(*value.shape)
            if value.dim() > 1:
                value.copy_(noise * math.sqrt(6 / run.settings.width))
            else:  # with gains of one sign, a tied head would only repeat the last token
                value.copy_(name.endswith("weight") * noise.sign() + noise / 4)
            value.copy_(value.to(run.saved_as))
    saved = hugging_face.new_model(run.settings).to(run.saved_as)
    saved.load_state_dict(model.state_dict())
    with tempfile.TemporaryDirectory() as folder:
        (saved if run.prefix else saved.base_model).save_pretrained(folder)  # type: ignore[operator, union-attr]
        shutil.copyfile(Path(folder, "model.safetensors"), file)
    return model.double()


def tokens(run: Run, stream: int, length: int) -> Tensor:
    return Key.new("samples").sub(stream).draw(BATCH, length) * run.settings.vocabulary >> 32


def write(name: str, run: Run, model: nn.Module) -> Record:
    """Fills the context with the likeliest tokens."""
    prompts = tokens(run, len(RATES), PROMPT_TOKENS)
    streams = hugging_face.generate(model.eval(), prompts, run.settings.context - PROMPT_TOKENS)
    with torch.no_grad():
        logits = model(streams[:, :-1]).logits[:, PROMPT_TOKENS - 1 :]
    first, second = logits.topk(2).values.unbind(-1)
    if (margin := (first - second).min()) < LEAST_MARGIN:
        sys.exit(f"{name} writes within {margin:.1e} of a tie; change its sizes")
    if len(set(streams[:, PROMPT_TOKENS:].flatten().tolist())) < LEAST_DISTINCT_TOKENS:
        sys.exit(f"{name} repeats itself, which would show little; change its sizes")
    return {"prompt": PROMPT_TOKENS, "streams": streams.tolist(), "logits": logits[:, -1].tolist()}


def train(name: str, run: Run, model: nn.Module, folder: Path) -> Record:
    parameters, optimizer = hugging_face.trained(model), hugging_face.adamw(model, OPTIMIZER)
    batches = [tokens(run, step, run.settings.context + 1) for step in range(len(RATES))]
    losses, norms = list[float](), list[float]()
    for rate, windows in zip(RATES, batches, strict=True):
        optimizer.zero_grad()
        loss = hugging_face.loss(model.train(), windows)
        torch.autograd.backward(loss)
        if not losses:
            grads = {n: p.grad for n, p in parameters.items() if p.grad is not None}
            save_file(narrowed(grads), folder / f"gradients-{name}.safetensors")
        norms.append(nn.utils.clip_grad_norm_(parameters.values(), run.clip).item())
        for group in optimizer.param_groups:
            group["lr"] = rate
        optimizer.step()
        losses.append(loss.item())
    if not min(norms) < run.clip < max(norms):
        sys.exit(f"{name}'s norms are {norms}; choose a clip among them")
    save_file(narrowed(parameters), folder / f"end-{name}.safetensors")
    momentum, decay = OPTIMIZER["betas"]
    return {
        "optimizer": {
            "kind": "adam",
            "momentum": momentum,
            "decay": decay,
            "epsilon": OPTIMIZER["eps"],
            "weightDecay": OPTIMIZER["weight_decay"],
            "clip": run.clip,
        },
        "rates": RATES,
        "batches": [windows.tolist() for windows in batches],
        "losses": losses,
    }


def record(folder: Path) -> None:
    lines = []
    for name, run in RUNS.items():
        model = first_model(run, folder / f"start-{name}.safetensors")
        fields = {"name": name, "settings": asdict(run.settings)}
        fields |= write(name, run, model) | train(name, run, model, folder)
        lines.append(json.dumps(fields, separators=(",", ":")) + "\n")
    (folder / "runs.jsonl").write_text("".join(lines))


def contents(folder: Path) -> tuple[dict[str, Tensor], list[Record]]:
    """Returns a folder's computed values by name, and the rest."""
    records = [json.loads(line) for line in (folder / "runs.jsonl").read_text().splitlines()]
    values = {
        f"{r['name']} {f}": torch.tensor(r.pop(f)) for r in records for f in ("losses", "logits")
    }
    for path in folder.glob("*.safetensors"):
        values |= {f"{path.name} {name}": tensor for name, tensor in load_file(path).items()}
    return values, records


def check(fresh: Path) -> None:
    (old, old_records), (new, new_records) = contents(FOLDER), contents(fresh)
    if old_records != new_records or old.keys() != new.keys():
        sys.exit(f"{FOLDER} holds other runs; run {__file__}")
    for name, want in new.items():
        allowed = CHECK_TOLERANCE * want.abs().max().item()
        torch.testing.assert_close(old[name], want, rtol=0, atol=allowed, msg=f"{name} differs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare with testdata, not write it")
    checking = parser.parse_args().check
    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(1)
    if not checking:
        record(FOLDER)
        return
    with tempfile.TemporaryDirectory() as folder:
        record(Path(folder))
        check(Path(folder))


if __name__ == "__main__":
    main()
