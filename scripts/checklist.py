"""Runs checks within time limits, logs their commands, and prints a table row as each ends."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import harness
from harness import CheckError, OutOfTimeError

LEAST_SECONDS = 3  # that a check is started with
ROW = "{:<44}  {:<7}  {:>7}  {}"


class Skipped(Exception):
    """Why a check could not run, or settled nothing."""


class CommandError(CheckError):
    """A command that ended with a status other than 0."""

    def __init__(self, status: int, output: str, messages: str) -> None:
        cause = recorded_error(output) or messages or output
        super().__init__(f"status {status}: {harness.last_line(cause)}")
        self.status, self.output = status, output


def recorded_error(output: str) -> str | None:
    """The error in a run's JSON, which its summary wraps over several lines."""
    try:
        error: str | None = json.loads(output)["runs"][0]["error"]
    except (ValueError, LookupError, TypeError):
        return None
    return error


@contextlib.contextmanager
def started(command: list[str], out: IO[str], errors: IO[str]) -> Iterator[subprocess.Popen[bytes]]:
    """Starts a command, and ends it and all its children on leaving."""
    process = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=out, stderr=errors, start_new_session=True
    )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        with contextlib.suppress(subprocess.TimeoutExpired):  # stuck in the driver
            process.wait(1)


class Checklist:
    """A check is a function that returns what it saw, or raises CheckError or Skipped."""

    def __init__(self, folder: Path, limit_seconds: float) -> None:
        self.folder = folder
        self.end = self.deadline = time.monotonic() + limit_seconds
        self.table = self.log_file = folder / "gpu-check.txt"
        self.faults: list[str] = []  # that fail the current check without ending it
        self.counts: Counter[str] = Counter()
        self.failed_rows: list[str] = []
        self.table.write_text("")
        self.print(ROW.format("Check", "Result", "Seconds", "Detail"))

    def print(self, line: str) -> None:
        print(line, flush=True)
        with self.table.open("a") as table:
            table.write(line + "\n")

    def log(self, text: str) -> None:
        with self.log_file.open("a") as log:
            log.write(text + "\n")

    def seconds_left(self) -> float:
        """Of the current check."""
        return max(self.deadline - time.monotonic(), 0)

    def attempt(self, name: str, limit_seconds: float, check: Callable[[], str]) -> None:
        """Runs a check within its own limit and what is left of the total."""
        start = time.monotonic()
        if self.end - start < LEAST_SECONDS:
            self.counts["not reached"] += 1
            return
        self.deadline, self.faults = min(start + limit_seconds, self.end), []
        self.log_file = self.folder / (name.replace(" ", "-") + ".log")
        self.log_file.write_text("")
        try:
            result, detail = "passed", check()
        except Skipped as why:
            result, detail = "skipped", str(why)
        except OutOfTimeError:
            result, detail = "FAILED", f"it did not end within {limit_seconds:g} s"
            if self.deadline == self.end:
                result, detail = "skipped", "--limit cut it short"
        except CheckError as error:
            result, detail = "FAILED", str(error)
        except Exception as error:  # such as a malformed record, which must not end the list
            result, detail = "FAILED", repr(error)
        if self.faults:
            result, detail = "FAILED", "; ".join([*dict.fromkeys(self.faults), detail])
        detail = harness.last_line(" ".join(detail.split()))
        row = ROW.format(name, result, f"{time.monotonic() - start:.0f}", detail)
        self.counts[result] += 1
        if result == "FAILED":
            self.failed_rows.append(row)
        self.print(row)

    def execute(self, command: list[str]) -> str:
        """Returns the output of a command that must succeed before the deadline, and logs it."""
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
            with started(command, out, errors) as process:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(self.seconds_left())
                status = process.returncode
            out.seek(0)
            errors.seek(0)
            output, messages = out.read(), errors.read()
        self.log(f"$ {shlex.join(command)}\n{messages}{output}")
        if status is None:
            raise OutOfTimeError
        if status != 0:
            raise CommandError(status, output, messages)
        return output

    def summarise(self, subject: str) -> None:
        """Repeats the failures, and counts the results."""
        results = ("passed", "FAILED", "skipped", "not reached")
        tally = ", ".join(f"{self.counts[result]} {result.lower()}" for result in results)
        self.print("\n".join(["", *self.failed_rows, f"On {subject}: {tally}."]))
