"""What the scripts share: running gpubench-tui, and tables. It does not import torch."""

import argparse
import json
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

if sys.version_info >= (3, 11):  # noqa: UP036 (Ubuntu 22.04 has 3.10)
    import tomllib
else:
    from pip._vendor import tomli as tomllib

Record = dict[str, Any]

SCRIPTS = Path(__file__).resolve().parent
PRESETS = ["mnist", "mnist-keras", "cats-dogs", "sensor", "inception-v3", "resnet-50"]
TRANSFORMERS = ["shakespeare", "gpt2"]  # those that train on any card
MODES = ["train", "predict"]
# The datasets that need neither a download nor a file.
BUILT_IN_DATA = ("mnist", "sensor", "synthetic")


class CheckError(Exception):
    """A failure that its one line explains."""


class OutOfTimeError(CheckError):
    """A command that was ended at its time limit."""

    def __init__(self) -> None:
        super().__init__("it did not end within its time limit")


def exit_on_signals() -> None:
    """Makes signals raise SystemExit, so that child processes are ended on the way out."""
    for stop in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda number, _: sys.exit(128 + number))


def executable(path: str) -> str:
    """An argparse type: a program's absolute path."""
    found = shutil.which(str(Path(path).resolve())) or shutil.which(path)
    if found is None:
        raise argparse.ArgumentTypeError(f"{path} is not a program; build it with `go build`")
    return found


def positive(text: str) -> float:
    """An argparse type: a finite number above 0."""
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError(f"{text} is not a number above 0")
    return float(text)


def last_line(text: str) -> str:
    lines = text.strip().splitlines() or ["no message"]
    return "".join(c if c.isprintable() else "?" for c in lines[-1])


def output_of(command: Sequence[str], stdin: bytes = b"") -> bytes:
    """Runs a command that must succeed."""
    done = subprocess.run(command, input=stdin, capture_output=True)
    if done.returncode != 0:
        cause = last_line(done.stderr.decode(errors="replace"))
        raise CheckError(f"{shlex.join(command)}: status {done.returncode}: {cause}")
    return done.stdout


def toml_command(binary: str, preset: str) -> list[str]:
    return [binary, "presets", preset, "--toml"]


def run_command(binary: str, preset: str, **flags: object) -> list[str]:
    """The command for a run that prints its record. A flag that is None is left out."""
    command = [binary, "run", preset, "--no-history", "--json", "-"]
    for name, value in flags.items():
        if value is not None:
            command += ["--" + name.replace("_", "-")] + ([] if value is True else [str(value)])
    return command


def parse_toml(toml: str) -> Record:
    return tomllib.loads(toml)


def offline_data(toml: str) -> str | None:
    """The --data that keeps a preset off the network and the disk, if it needs one."""
    source = parse_toml(toml).get("data", {}).get("source", "synthetic")
    return None if source in BUILT_IN_DATA else "synthetic"


def finished_run(stdout: str | bytes) -> Record:
    """The run in the output of a run_command."""
    run: Record = json.loads(stdout)["runs"][0]
    if run["status"] != "finished":
        raise CheckError(f"the run ended as {run['status']}: {run['error']}")
    return run


def speed_of(run: Record) -> float:
    if not run["samples_per_second"]:
        raise CheckError(f"{run['steps']} steps were too few for a speed; give more --seconds")
    return float(run["samples_per_second"])


def in_units(samples_per_second: float, config: Record) -> str:
    """A speed as the binary shows it: a transformer's in tokens."""
    tokens = config.get("tokens_per_sample")
    return f"{samples_per_second * (tokens or 1):,.1f} {'tokens' if tokens else 'samples'}/s"


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
