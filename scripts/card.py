"""Runs gpubench-tui on the GPU under test, and holds every run to the same rules."""

import argparse
import functools
from collections.abc import Iterator

import harness
from checklist import Checklist, CommandError, Skipped
from harness import CheckError, Record

KERNELS = ("builtin", "cudnn")
# The compute capability from which a card must be given each precision.
LEAST_COMPUTE = {"fp32": 0, "mixed": 0, "fp16": 7.0, "tf32": 8.0, "bf16": 8.0}
REFUSED = 2  # the exit status
MOST_MFU_PERCENT = 115  # GeForce cards boost past the clock of their datasheet's peak
# The loss scale may halve this many times before it fits. After that, overflows should be rare.
FIRST_SKIPS, SKIPPED_SHARE = 16, 0.01


def faults_of(run: Record, precision: str, kernels: str) -> Iterator[str]:
    """What is wrong with a run on a GPU, although it finished."""
    config = run["config"]
    for name, asked in ("precision", precision), ("kernels", kernels):
        if asked not in ("auto", "mixed", config[name]):
            yield f"it ran with {name} {config[name]}, not {asked}"

    problems = [config.get("cudnn_problem"), config.get("kernel_problem")]
    for segment in run["segments"]:
        problems += [segment.get("graph_problem"), segment.get("kernel_problem")]
    yield from (f"it fell back: {problem}" for problem in problems if problem)

    if (config["precision"], config["mode"]) == ("fp16", "train"):
        skipped, steps = run.get("skipped_steps"), run["steps"]
        if skipped is None:
            yield "its record has no skipped_steps"
        elif skipped > FIRST_SKIPS + SKIPPED_SHARE * steps:
            yield f"it skipped {skipped} of {steps} steps"

    mfu = run["mfu_percent"]  # null on a card whose peak is unknown
    if mfu is not None and not 0 < mfu <= MOST_MFU_PERCENT:
        yield f"an MFU of {mfu:.0f}% is not possible"


class Card:
    """The GPU, and what has been learnt of it so far."""

    def __init__(self, options: argparse.Namespace, checklist: Checklist) -> None:
        self.options, self.checklist = options, checklist
        self.names: set[str] = set()
        self.best = "fp32"  # until a run in mixed says otherwise
        self.compute = 0.0  # its compute capability, once a run has finished
        # Pairs of precision and kernels: those that selftest checked, and those that were refused.
        self.selftested: set[tuple[str, str]] = set()
        self.refused: set[tuple[str, str]] = set()
        # Several checks read the same speed, which is measured once.
        self.timed = functools.cache(self.timed_run)

    def may_have(self, precision: str, kernels: str) -> bool:
        choices = KERNELS if kernels == "auto" else [kernels]
        return any((precision, choice) not in self.refused for choice in choices)

    def toml(self, preset: str) -> str:
        return self.checklist.execute(harness.toml_command(self.options.binary, preset))

    def run_on(self, device: str, preset: str, **flags: object) -> Record:
        command = harness.run_command(self.options.binary, preset, device=device, **flags)
        run = harness.finished_run(self.checklist.execute(command))
        if not run["config"]["device"].startswith(device):
            raise CheckError(f"it ran on {run['config']['device']}, not {device}")
        return run

    def run(
        self, preset: str, precision: str, kernels: str, device: str = "", **flags: object
    ) -> Record:
        """A run on the GPU. It raises Skipped if the card lacks the precision or the libraries."""
        pair, device = (precision, kernels), device or self.options.device
        try:
            run = self.run_on(device, preset, precision=precision, kernels=kernels, **flags)
        except CommandError as error:
            if error.status == REFUSED and self.may_lack(precision, kernels, str(error)):
                self.refused.add(pair)
                raise Skipped(str(error)) from error
            raise
        self.compute = self.compute or float(run["device"]["compute_capability"])
        self.names.update(gpu["name"] for gpu in run["gpus"] or [] if gpu["used"])
        self.checklist.faults += faults_of(run, precision, kernels)
        return run

    def may_lack(self, precision: str, kernels: str, refusal: str) -> bool:
        """Whether a refusal is for want of a precision or a library, and no fault."""
        if (precision, kernels) in self.selftested:
            return False
        too_old = self.compute < LEAST_COMPUTE[precision]
        return too_old or (kernels == "cudnn" and "cuDNN" in refusal)

    def timed_run(
        self, preset: str, mode: str, precision: str, kernels: str, spans: int = 1
    ) -> Record:
        return self.run(
            preset,
            precision,
            kernels,
            mode=mode,
            data=harness.offline_data(self.toml(preset)),
            batch=self.options.batch,
            duration=f"{spans * self.options.seconds}s",
            no_eval=True,
        )
