"""gpu-check's speed targets: against PyTorch at equal precision, and against cuDNN."""

import contextlib
import sys
from collections import defaultdict
from dataclasses import dataclass, field

import harness
from card import Card
from checklist import Skipped
from harness import CheckError, OutOfTimeError
from rival import Rival, Variant, forms, variants

# Training speeds, as ratios to PyTorch's best. Prediction should be no slower than it.
TRAINING = {"mnist": 3.0, "cats-dogs": 1.5, "resnet-50": 1.0, "inception-v3": 1.0}
PREDICTION = 1.0
# These are for training in the best precision.
TRANSFORMERS = {"shakespeare": 1.5, "gpt2": 1.0}
SHAKESPEARE_LOSS = 1.50  # the best test loss. nanoGPT publishes 1.4697
BANDWIDTH_PERCENT = 60  # of the card's peak, for llama-1b generating one stream
CUDNN_SHARE = 0.5  # of cuDNN's rate, for the built-in kernels
TENSOR_KERNELS_COMPUTE = 7.5  # the least compute capability whose tensor cores they use


@dataclass
class Race:
    """PyTorch's variants on one preset, mode and precision."""

    speeds: dict[Variant, float] = field(default_factory=dict)  # in samples/s
    failures: dict[Variant, str] = field(default_factory=dict)

    def best(self) -> Variant:
        return max(self.speeds, key=self.speeds.__getitem__)

    def verdict(self, ours: float, least: float) -> str:
        """One faster variant is enough for a miss. A pass needs every variant to have run."""
        failures = [f"PyTorch ({v}) failed: {why}" for v, why in self.failures.items()]
        if not self.speeds:
            raise Skipped("; ".join(failures))
        ratio = ours / self.speeds[self.best()]
        detail = f"{ratio:.2f} x PyTorch ({self.best()}), target {least}"
        if failures:
            detail = "; ".join([f"at most {detail}", *failures])
        if not ratio >= least:
            raise CheckError(detail)
        if failures:
            raise Skipped(detail)
        return detail


class Targets:
    def __init__(self, card: Card) -> None:
        self.card, self.checklist = card, card.checklist
        self.races: defaultdict[tuple[str, str, str], Race] = defaultdict(Race)
        self.no_pytorch = False

    def against_cudnn(self, precision: str) -> str:
        if precision != "fp32" and self.card.compute < TENSOR_KERNELS_COMPUTE:
            raise Skipped("the built-in kernels do not use this card's tensor cores")
        cudnn, builtin = (
            harness.speed_of(self.card.timed("resnet-50", "train", precision, kernels))
            for kernels in ("cudnn", "builtin")
        )
        detail = f"resnet-50 trains at {builtin / cudnn:.2f} x cuDNN's rate, target {CUDNN_SHARE}"
        if not builtin / cudnn >= CUDNN_SHARE:
            raise CheckError(detail)
        return detail

    def shakespeare_loss(self) -> str:
        """The model overfits, so it is the best loss that counts, and not the last."""
        if (text := self.card.options.shakespeare) is None:
            raise Skipped("give the text with --shakespeare, as this script downloads nothing")
        run = self.card.run("shakespeare", "mixed", "auto", data=text)
        losses = [epoch["test_loss"] for epoch in run["epochs"] if epoch["test_loss"] is not None]
        detail = f"the best test loss is {min(losses):.4f}, target {SHAKESPEARE_LOSS:.2f} or less"
        if not min(losses) <= SHAKESPEARE_LOSS:
            raise CheckError(detail)
        return detail

    def bandwidth(self) -> str:
        duration = f"{self.card.options.seconds}s"
        run = self.card.run(
            "llama-1b", "mixed", "auto", mode="generate", batch=1, duration=duration
        )
        detail = harness.in_units(harness.speed_of(run), run["config"])
        if (percent := run["bandwidth_percent"]) is None:
            raise Skipped(f"{detail}; the card's peak bandwidth is not known")
        detail += f", {percent:.0f}% of the card's bandwidth, target {BANDWIDTH_PERCENT}%"
        if not BANDWIDTH_PERCENT <= percent <= 100:
            raise CheckError(detail + "; over 100% is not possible" * (percent > 100))
        return detail

    def find_pytorch(self) -> str:
        probe = "import torch, torchvision; torch.cuda.init(); print(torch.__version__)"
        try:
            return self.checklist.execute([sys.executable, "-c", probe])
        except CheckError as error:
            self.no_pytorch = True
            raise Skipped(f"no target against it is checked: {error}") from error

    def against_pytorch(self, preset: str, mode: str, precision: str, compiled: bool) -> str:
        """Compiling is slow, so it is done only in the form that was faster without it."""
        if preset == "gpt2" and precision != "bf16":
            raise Skipped("its target is in bf16, which this card lacks")
        run = self.card.timed(preset, mode, precision, "auto")
        job = run["config"] | {"toml": self.card.toml(preset), "precision": precision}
        race, ours = self.races[preset, mode, precision], harness.speed_of(run)
        with contextlib.closing(Rival()) as rival:
            self.time(race, rival, job, variants(forms(job["toml"], mode, on_gpu=True), [False]))
            if compiled and race.speeds:
                self.time(race, rival, job, variants([race.best().form], [True]))
            self.checklist.log(f"Ours: {ours:,.1f} samples/s\n{rival.messages()}")
        return race.verdict(
            ours, (TRAINING | TRANSFORMERS)[preset] if mode == "train" else PREDICTION
        )

    def time(self, race: Race, rival: Rival, job: harness.Record, wanted: list[Variant]) -> None:
        for variant in wanted:
            if variant in race.speeds:
                continue
            try:
                turn = rival.turn(
                    job, variant, self.card.options.seconds, self.checklist.seconds_left()
                )
            except OutOfTimeError:
                race.failures[variant] = "it ran out of time"
            except CheckError as error:
                race.failures[variant] = str(error)
            else:
                race.failures.pop(variant, None)
                race.speeds[variant] = turn["samples_per_second"]
                self.checklist.log(f"PyTorch ({variant}): {race.speeds[variant]:,.1f} samples/s")
