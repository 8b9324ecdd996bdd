"""The ways to run PyTorch, and the process that times them. It does not import torch."""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

import harness
from harness import CheckError, OutOfTimeError, Record

ENVIRONMENT = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": "16000000000",
    "HF_HUB_OFFLINE": "1",
}
BOTH = (False, True)
# The forms of a model: a classifier's layouts, and a transformer's implementations.
NCHW, CHANNELS_LAST, HUGGING_FACE, LEAN = "NCHW", "channels-last", "Hugging Face", "lean"


@dataclass(frozen=True)
class Variant:
    """One way to run PyTorch."""

    form: str
    compiled: bool
    graphed: bool  # the whole step is replayed as a CUDA graph

    def __str__(self) -> str:
        return self.form + ", compiled" * self.compiled + ", CUDA graph" * self.graphed


def forms(toml: str, mode: str, on_gpu: bool) -> list[str]:
    """On a GPU, only the lean GPT-2 is made for compiling and for capture."""
    transformer = harness.parse_toml(toml)["model"].get("transformer")
    if transformer is None:
        return [NCHW, CHANNELS_LAST]
    if transformer["family"] != "gpt2":
        return [HUGGING_FACE]
    return [LEAN] if on_gpu and mode != "generate" else [HUGGING_FACE, LEAN]


def variants(
    forms: Sequence[str], compiled: Iterable[bool], graphed: Sequence[bool] = BOTH
) -> list[Variant]:
    return [Variant(form, c, g) for c in compiled for form in forms for g in graphed]


class Rival:
    """A PyTorch process. It starts at its first turn, and is frozen between turns."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self.errors = tempfile.TemporaryFile("a+")  # noqa: SIM115 (close closes it)

    def turn(
        self, job: Record, variant: Variant, seconds: float, timeout: float | None = None
    ) -> Record:
        """Times a variant of a job: our run's config, with its preset's TOML as "toml".

        After a failure the next turn has a new process, as a failed capture can spoil CUDA.
        """
        if self.process is None:
            self.process = subprocess.Popen(
                [sys.executable, str(harness.SCRIPTS / "time_twin.py")],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.errors,
                env=os.environ | ENVIRONMENT,
                bufsize=0,
                start_new_session=True,  # so that torch.compile's workers can be ended with it
            )
        process, request = self.process, job | asdict(variant) | {"seconds": seconds}
        assert process.stdin is not None and process.stdout is not None
        process.send_signal(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):  # its stderr says more
            process.stdin.write(json.dumps(request).encode() + b"\n")
        if not select.select([process.stdout], [], [], timeout)[0]:
            self.stop()
            raise OutOfTimeError
        reply = process.stdout.readline()
        if not reply:
            self.stop()
            raise CheckError(harness.last_line(self.messages()))
        process.send_signal(signal.SIGSTOP)  # or its idle threads would spin in our turn
        result: Record = json.loads(reply)
        if result["parameters"] != job["parameters"]:
            raise CheckError(f"{result['parameters']} parameters, not {job['parameters']}")
        return result

    def messages(self) -> str:
        """Everything that its processes have written to stderr."""
        self.errors.seek(0)
        return self.errors.read()

    def stop(self) -> None:
        if self.process is not None:
            with self.process, contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process = None

    def close(self) -> None:
        self.stop()
        self.errors.close()
