"""gpu-check's test of `gpubench-tui check`: that it passes in time, with PyTorch's figures."""

import argparse
import json
import sys
import time

import harness
from checklist import Checklist, CommandError, Skipped
from harness import CheckError, Record

CHECK_SECONDS, GRACE_SECONDS = 30, 10
TOLERANCE = 0.1
PRODUCTS = ("matmul-fp32", "matmul-tf32", "matmul-half")
COPIES = ("memory-bandwidth", "upload", "download")
NO_PYTORCH = 3  # the exit status of time_figures.py


def comparable(item: Record) -> bool:
    """Whether PyTorch can do the same work, with the same library or copy."""
    return item["value"] is not None and (item["name"] in COPIES or item["method"] == "cuBLASLt")


def verdict(items: list[Record], theirs: dict[str, float]) -> str:
    """Every item that PyTorch has timed must be within the tolerance."""
    ratios = {i["name"]: i["value"] / theirs[i["name"]] for i in items if comparable(i)}
    detail = "over PyTorch's: " + ", ".join(f"{name} {r:.2f}" for name, r in ratios.items())
    if left_out := [item["name"] for item in items if not comparable(item)]:
        detail += "; left out: " + ", ".join(left_out)
    if off := [name for name, ratio in ratios.items() if not abs(ratio - 1) <= TOLERANCE]:
        raise CheckError(f"more than {TOLERANCE:.0%} off in {', '.join(off)}; {detail}")
    return detail


class Figures:
    def __init__(self, options: argparse.Namespace, checklist: Checklist) -> None:
        self.binary, self.checklist = options.binary, checklist
        # To `check`, a plain cuda is every GPU.
        self.device = "cuda:0" if options.device == "cuda" else options.device
        self.items: list[Record] = []

    def check(self) -> str:
        command = [self.binary, "check", "--device", self.device, "--no-history", "--json", "-"]
        start = time.monotonic()
        try:
            output = self.checklist.execute([*command, "--duration", f"{CHECK_SECONDS}s"])
        except CommandError as error:
            if not error.output:
                raise
            output = error.output
        seconds, run = time.monotonic() - start, json.loads(output)["runs"][0]
        checks: list[Record] = run.get("checks", [])
        self.items = [item for item in checks if item["name"] in PRODUCTS + COPIES]
        if not run["passed"]:
            failures = ["{name}: {why}".format_map(c) for c in checks if c["status"] == "fail"]
            raise CheckError(" ".join(failures) or f"it has no verdict: {run['error']}")
        if seconds > CHECK_SECONDS + GRACE_SECONDS:
            raise CheckError(f"a check of {CHECK_SECONDS} s took {seconds:.0f} s")
        for item in checks:
            if item["name"] == "sustained" and item["status"] == "skipped":
                raise CheckError(f"it did not load the card: {item['why']}")
        warnings = [item["name"] for item in checks if item["status"] == "warn"]
        return f"{len(checks)} items; warnings: {', '.join(warnings) or 'none'}"

    def against_pytorch(self) -> str:
        sizes = {item["name"]: item["size"] for item in self.items if comparable(item)}
        if not sizes:
            raise Skipped("`check` has given no figure to compare")
        script = str(harness.SCRIPTS / "time_figures.py")
        try:
            rates = self.checklist.execute([sys.executable, script, self.device, json.dumps(sizes)])
        except CommandError as error:
            if error.status == NO_PYTORCH:
                raise Skipped(str(error)) from error
            raise
        return verdict(self.items, json.loads(rates))
