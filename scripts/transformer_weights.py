"""check-weights' test of transformers: Hugging Face's weights are trained here, and go back."""

import math
import random
import string
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

import harness
import hugging_face
from harness import CheckError, Record

TOLERANCE = 1e-4
HEADER = ["Model", "Saved as", "Losses", "Weights", "Test loss", "If transposed", "Result"]
# Each has a type to be saved in, and the rest of its [model.transformer].
MODELS = {
    "gpt2": (torch.float32, 'family = "gpt2"\nheads = 3\nwidth = 39'),
    "gpt2-untied": (
        torch.float16,
        'family = "gpt2"\nheads = 5\nwidth = 35\nhidden = 51\nbias = false\ntied = false',
    ),
    "llama": (
        torch.bfloat16,
        'family = "llama"\nheads = 6\nkv_heads = 2\nwidth = 60\nhidden = 77\nrope_theta = 300',
    ),
    "llama-untied": (
        torch.float32,
        'family = "llama"\nheads = 3\nkv_heads = 1\nwidth = 42\nbias = true\ntied = false',
    ),
}
CONTEXT, BATCH, STEPS, WARMUP_STEPS, FINAL_RATE, CLIP = 37, 3, 6, 2, 0.001, 0.5
PROMPT = "a lazy"
PRESET = f"""[model.transformer]
depth = 2
context = {CONTEXT}
{{}}
[train]
batch = {BATCH}
steps = {STEPS}
optimizer.type = "adamw"
optimizer.lr = 0.01
optimizer.betas = [0.85, 0.95]
optimizer.eps = 1e-4
optimizer.weight_decay = 0.3
warmup_steps = {WARMUP_STEPS}
final_lr = {FINAL_RATE}
clip = {CLIP}
"""


def rate(peak: float, step: int) -> float:
    """nanoGPT's schedule."""
    if step < WARMUP_STEPS:
        return peak * (step + 1) / (WARMUP_STEPS + 1)
    cosine = math.cos(math.pi * (step - WARMUP_STEPS) / (STEPS - WARMUP_STEPS))
    return FINAL_RATE + (peak - FINAL_RATE) * (1 + cosine) / 2


def distance(got: Tensor, want: Tensor) -> float:
    """As a share of the largest value. It is infinite for a NaN."""
    return ((got - want).abs().max() / want.abs().max()).nan_to_num(math.inf).item()


class RoundTrip:
    def __init__(self, name: str, binary: str, folder: Path) -> None:
        self.binary, self.folder = binary, folder
        self.file = folder / "model.safetensors"
        self.saved_as, settings = MODELS[name]
        (folder / "preset.toml").write_text(PRESET.format(settings))
        self.preset = harness.parse_toml(PRESET.format(settings))

        text = "".join(random.Random(1).choices(string.ascii_lowercase + " \né—", k=2001))
        (folder / "text.txt").write_text(text, encoding="utf-8")
        self.characters = sorted(set(text))
        tokens, split = self.encode(text), len(text) * 9 // 10
        self.train_windows, self.test_windows = (
            part.unfold(0, CONTEXT + 1, CONTEXT) for part in (tokens[:split], tokens[split:])
        )

    def encode(self, text: str) -> Tensor:
        return torch.tensor([self.characters.index(character) for character in text])

    def run(self, **flags: object) -> Record:
        preset, text = str(self.folder / "preset.toml"), self.folder / "text.txt"
        command = harness.run_command(
            self.binary, preset, device="cpu", threads=1, data=text, load=self.file, **flags
        )
        return harness.finished_run(harness.output_of(command))

    def save_theirs(self) -> nn.Module:
        """Draws weights large enough for every part to matter."""
        table = self.preset["model"]["transformer"] | {"vocabulary": len(self.characters)}
        model = hugging_face.new_model(hugging_face.settings_of(table))
        torch.manual_seed(1)
        for value in hugging_face.trained(model).values():
            nn.init.normal_(value, std=0.2 if value.dim() > 1 else 0.8)
            value.data = value.data.to(self.saved_as)  # not the buffers: rotary angles need more
        model.save_pretrained(self.folder)  # type: ignore[operator]
        return model.double()

    def train_theirs(self, model: nn.Module) -> Tensor:
        table, losses = self.preset["train"]["optimizer"], []
        optimizer = hugging_face.adamw(model, table)
        for step, windows in enumerate(torch.split(self.train_windows, BATCH)[:STEPS]):
            optimizer.zero_grad()
            losses.append(hugging_face.loss(model.train(), windows))
            torch.autograd.backward(losses[-1])
            nn.utils.clip_grad_norm_(model.parameters(), CLIP)
            for group in optimizer.param_groups:
                group["lr"] = rate(table["lr"], step)
            optimizer.step()
        return torch.stack(losses).detach()

    def load_ours(self, like: nn.Module) -> nn.Module:
        """Both of Hugging Face's ways must take the file whole."""
        model: nn.Module
        model, faults = like.from_pretrained(  # type: ignore[operator]
            self.folder, dtype=torch.float64, output_loading_info=True
        )
        if any(faults.values()):
            raise CheckError(f"from_pretrained says {faults}")
        try:
            model.load_state_dict(load_file(self.file), strict=True)
        except RuntimeError as error:
            raise CheckError(" ".join(str(error).split())) from error
        return model.eval()

    def check_text(self, model: nn.Module) -> None:
        count = CONTEXT - len(PROMPT)
        stream = hugging_face.generate(model, self.encode(PROMPT)[None], count)[0]
        want = "".join(self.characters[token] for token in stream[len(PROMPT) :].tolist())
        got = self.run(mode="generate", prompt=PROMPT, tokens=count, temperature=0)["text"]
        if got != want:
            raise CheckError(f"it wrote {got!r}, and Hugging Face {want!r}")

    def transpose_square_weight(self) -> None:
        state = load_file(self.file)
        name = min(n for n in state if n.endswith(("attn.c_proj.weight", "o_proj.weight")))
        save_file(state | {name: state[name].T.contiguous()}, self.file)

    def figures(self) -> list[float]:
        theirs = self.save_theirs()
        run = self.run(no_shuffle=True, save=self.file)
        losses = distance(torch.tensor(run["first_losses"][:STEPS]), self.train_theirs(theirs))
        ours = self.load_ours(theirs)
        state = ours.state_dict()
        weights = max(distance(state[n], want) for n, want in hugging_face.trained(theirs).items())
        self.check_text(ours)
        test_loss = hugging_face.loss(ours, self.test_windows)
        self.transpose_square_weight()
        scores = (torch.tensor(scored["test_loss"]) for scored in (run, self.run(steps=0)))
        return [losses, weights, *(distance(score, test_loss) for score in scores)]


def check(name: str, binary: str, folder: Path) -> list[str]:
    trip = RoundTrip(name, binary, folder)
    row = [name, str(trip.saved_as).removeprefix("torch.")]
    try:
        *errors, control = figures = trip.figures()
    except CheckError as error:
        return [*row, *["n/a"] * 4, f"FAILED: {error}"]
    passed = max(errors) <= TOLERANCE < control
    return [*row, *(f"{figure:.2g}" for figure in figures), "passed" if passed else "FAILED"]
