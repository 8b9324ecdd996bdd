"""Trains a tiny network with every op in PyTorch, and records it in testdata.

The network, its batches and its dropout masks are those of network.go. PyTorch
computes in float64, so the files hardly depend on the machine that wrote them.
"""

import argparse
import json
import math
import sys
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

TESTDATA = Path(__file__).parent / "testdata"
SEED = 11  # the first that keeps LEAST_MARGIN
SAMPLE_HWC = (9, 8, 2)
BATCHES = (4, 4, 4, 4, 3, 4, 4, 4, 4, 4)  # an epoch ends with a short batch...
RATE_FACTORS = (1.0,) * 5 + (0.6,) * 5  # ...and then the learning rate falls
EVALUATION_BATCH = 5
# Nearer than this to a ReLU's kink or a pool's tie, float32 may take the other side.
LEAST_MARGIN = 5e-5

State = dict[str, Tensor]


@dataclass(frozen=True)
class Key:
    """A stream of random numbers, as package rng defines it."""

    a: int
    b: int

    @classmethod
    def new(cls, purpose: str) -> Self:
        return cls(SEED, 0).sub({"weights": 1, "dropout": 2, "samples": 4}[purpose])

    @staticmethod
    def mix(x: int) -> int:
        for shift, multiplier in (16, 0x7FEB352D), (15, 0x846CA68B):
            x = (x ^ x >> shift) * multiplier % 2**32
        return x ^ x >> 16

    def bits(self, i: int) -> int:
        return self.mix((self.mix(i ^ self.a) + self.b) % 2**32)

    def sub(self, n: int) -> Self:
        return type(self)(self.bits(n), self.bits(~n % 2**32))

    def draw(self, *shape: int) -> Tensor:
        return torch.tensor([self.bits(i) for i in range(math.prod(shape))]).reshape(shape)

    def uniform(self, *shape: int) -> Tensor:
        return (self.draw(*shape).to(torch.int32) >> 8) / 2**23


class Network(nn.Module):
    """Uses every op, and notes how near training comes to a discontinuous gradient."""

    def __init__(self, logits: int) -> None:
        super().__init__()
        self.stem = nn.Conv2d(2, 4, (3, 2), stride=(2, 1), padding=(1, 0), bias=False)
        self.stem_norm = nn.BatchNorm2d(4, eps=1e-3)
        self.left = nn.Conv2d(4, 2, (1, 3), padding=(0, 1))
        self.right = nn.Conv2d(4, 3, 1, bias=False)
        self.right_norm = nn.BatchNorm2d(3, eps=1e-5)
        self.shortcut = nn.Conv2d(4, 5, 3, padding=1)
        self.hidden = nn.Linear(5 * 3 * 4, 7)
        self.scores = nn.Linear(7 + 5, logits)
        self.margin = math.inf

        for index, (name, value) in enumerate(state_of(self).items()):
            noise = Key.new("weights").sub(index).uniform(*value.shape)
            if value.dim() > 1:
                value.copy_((noise * math.sqrt(3 / value[0].numel())).float())
            else:
                centre = 1 if name.endswith(("weight", "running_var")) else 0
                value.copy_((centre + noise / 4).float())

    def forward(self, x: Tensor, step: int) -> Tensor:
        x = self.max_pool(self.relu(self.stem_norm(self.stem(x))))
        left = self.relu(self.left(x))
        right = self.right_norm(self.right(functional.avg_pool2d(x, 3, 1, 1)))
        x = self.relu(torch.cat([left, right], 1) + self.shortcut(x))
        hidden = self.relu(self.hidden(self.dropout("image_dropout", x, 0.25, step).flatten(1)))
        x = torch.cat([hidden[:, :, None, None], functional.adaptive_avg_pool2d(x, 1)], 1)
        logits: Tensor = self.scores(self.dropout("dropout", x, 0.4, step).flatten(1))
        return logits

    def relu(self, x: Tensor) -> Tensor:
        self.note(x.abs())
        return x.relu()

    def max_pool(self, x: Tensor) -> Tensor:
        windows = functional.unfold(x.flatten(0, 1)[:, None], 3, padding=1, stride=2)
        first, second = windows.topk(2, dim=1).values.unbind(1)
        self.note((first - second)[first > 0])  # the ReLU before it stops the gradient of zeros
        return functional.max_pool2d(x, 3, 2, 1)

    def note(self, distances: Tensor) -> None:
        if self.training:
            self.margin = min(self.margin, distances.min().item())

    def dropout(self, name: str, x: Tensor, rate: float, step: int) -> Tensor:
        if not self.training:
            return x
        key = Key.new("dropout").sub(zlib.crc32(name.encode())).sub(step)
        kept = key.draw(*x.permute(0, 2, 3, 1).shape) >= int(rate * 2**32)
        return x * kept.permute(0, 3, 1, 2) / (1 - rate)


@dataclass(frozen=True)
class Run:
    """One training run. Its settings are far enough from the defaults for each to matter."""

    logits: int
    kind: str
    rate: float
    momentum: float = 0
    decay: float = 0
    epsilon: float = 0

    def optimizer(self, network: Network) -> torch.optim.Optimizer:
        params = network.parameters()
        match self.kind:
            case "sgd":
                return torch.optim.SGD(params, self.rate, momentum=self.momentum)
            case "adadelta":
                return torch.optim.Adadelta(params, self.rate, rho=self.decay, eps=self.epsilon)
            case "rmsprop":
                return torch.optim.RMSprop(params, self.rate, alpha=self.decay, eps=self.epsilon)
            case _:
                betas = (self.momentum, self.decay)
                return torch.optim.Adam(params, self.rate, betas=betas, eps=self.epsilon)


# A small epsilon would magnify the rounding of a gradient near 0 by rate / epsilon.
RUNS = {
    "sgd": Run(4, "sgd", 0.03, momentum=0.8),
    "adadelta": Run(4, "adadelta", 0.9, decay=0.85, epsilon=1e-5),
    "rmsprop": Run(4, "rmsprop", 0.005, decay=0.9, epsilon=1e-2),
    "adam": Run(4, "adam", 0.01, momentum=0.85, decay=0.95, epsilon=1e-2),
    "binary": Run(1, "sgd", 0.1),
}


def state_of(network: nn.Module) -> State:
    return {name: t for name, t in network.state_dict().items() if t.is_floating_point()}


def narrowed(state: State) -> State:
    return {name: value.float() for name, value in state.items()}


def score(network: Network, step: int, size: int) -> tuple[Tensor, Tensor]:
    """Returns the logits and the loss of a step's batch."""
    key = Key.new("samples").sub(step)
    logits = network(key.sub(0).uniform(size, *SAMPLE_HWC).permute(0, 3, 1, 2), step)
    labels = key.sub(1).draw(size) * max(logits.shape[1], 2) >> 32
    if logits.shape[1] == 1:
        return logits, functional.binary_cross_entropy_with_logits(logits[:, 0], labels.double())
    return logits, functional.cross_entropy(logits, labels)


def train(name: str, run: Run, states: dict[str, State]) -> dict[str, object]:
    """Adds a run's state dicts to states, by file name, and returns the rest of its record."""
    network = Network(run.logits)
    states[f"start-{run.logits}"] = narrowed(state_of(network))
    optimizer, losses = run.optimizer(network), []
    rates = [run.rate * factor for factor in RATE_FACTORS]
    for step, (size, rate) in enumerate(zip(BATCHES, rates, strict=True)):
        optimizer.zero_grad()
        _, loss = score(network, step, size)
        torch.autograd.backward(loss)
        if step == 0:  # as a state dict, so that package weights can lay it out
            grads = {n: p.grad for n, p in network.named_parameters() if p.grad is not None}
            states[f"gradients-{run.logits}"] = narrowed(state_of(network) | grads)
        optimizer.param_groups[0]["lr"] = rate
        optimizer.step()
        losses.append(loss.item())
    if network.margin < LEAST_MARGIN:
        sys.exit(f"{name} passes {network.margin:.1e} from a kink; change its rate, or SEED")

    states[f"end-{name}"] = narrowed(state_of(network))
    logits, _ = score(network.eval(), len(BATCHES), EVALUATION_BATCH)
    return {
        "name": name,
        "seed": SEED,
        "logits": run.logits,
        "optimizer": {k: v for k, v in asdict(run).items() if k not in ("logits", "rate")},
        "batches": BATCHES,
        "rates": rates,
        "losses": losses,
        "evaluation": logits.flatten().tolist(),
    }


def check(records: list[dict[str, object]], states: dict[str, State]) -> None:
    """Raises unless testdata holds these results, to float32's precision."""
    saved = {path.stem: load_file(path) for path in TESTDATA.glob("*.safetensors")}
    torch.testing.assert_close(saved, states, rtol=2e-7, atol=1e-10)
    lines = (TESTDATA / "runs.jsonl").read_text().splitlines()
    for line, record in zip(lines, records, strict=True):
        old, new = json.loads(line), json.loads(json.dumps(record))
        for field in "losses", "evaluation":
            torch.testing.assert_close(old.pop(field), new.pop(field), rtol=2e-7, atol=1e-10)
        if old != new:
            sys.exit(f"runs.jsonl has {old}, not {new}; run {__file__}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare with testdata, not write it")
    checking = parser.parse_args().check
    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(1)
    states: dict[str, State] = {}
    records = [train(name, run, states) for name, run in RUNS.items()]
    if checking:
        check(records, states)
        return
    (TESTDATA / "runs.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
    for name, state in states.items():
        save_file(state, TESTDATA / f"{name}.safetensors", {"generator": "generate.py"})


if __name__ == "__main__":
    main()
