"""Compares a run's GPU readings with those that nvidia-smi gave at the same time."""

import csv
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from statistics import mean

from harness import CheckError, Record

FIELDS = ["timestamp", "uuid", "name", "driver_version", "compute_cap"]
FIELDS += ["memory.total", "memory.used", "utilization.gpu", "power.draw"]
COMMAND = ["nvidia-smi", "--query-gpu=" + ",".join(FIELDS), "--format=csv,noheader,nounits"]
COMMAND += ["--loop-ms=200"]
MEBIBYTE = 2**20

Row = dict[str, str]


@dataclass(frozen=True)
class Reading:
    """One quantity from both sources. A source that lacks it has None."""

    name: str
    ours: float | None
    theirs: float | None
    share: float = 0  # of theirs, by which the two may differ...
    slack: float = 0  # ...and this much more

    def agrees(self) -> bool:
        if self.ours is None or self.theirs is None:
            return self.ours is self.theirs
        return abs(self.ours - self.theirs) <= self.share * self.theirs + self.slack

    def __str__(self) -> str:
        ours, theirs = ("n/a" if v is None else f"{v:.0f}" for v in (self.ours, self.theirs))
        return f"{self.name} {ours}/{theirs}"


def rows_between(log: str, uuid: str, start: float, end: float) -> list[Row]:
    """One GPU's whole rows from between two Unix times."""
    lines = csv.reader(log.splitlines(), skipinitialspace=True)
    rows = [dict(zip(FIELDS, line, strict=True)) for line in lines if len(line) == len(FIELDS)]
    return [row for row in rows if row["uuid"] == uuid and start <= time_of(row) <= end]


def time_of(row: Row) -> float:
    return datetime.strptime(row["timestamp"], "%Y/%m/%d %H:%M:%S.%f").timestamp()


def summary(rows: list[Row], field: str, how: Callable[[Iterable[float]], float]) -> float | None:
    """Sums up a column, in which nvidia-smi puts brackets around what it cannot read."""
    values = [float(row[field]) for row in rows if row[field][:1].isdigit()]
    return how(values) if values else None


def mebibytes(size: int | None) -> float | None:
    return None if size is None else size / MEBIBYTE


def compare(run: Record, log: str, ended: float) -> str:
    """Describes the readings of a run that trained until a Unix time, or raises if they differ."""
    gpu = next((gpu for gpu in run["gpus"] or [] if gpu["used"]), None)
    if gpu is None:
        raise CheckError("the run marks no GPU as used")
    # The means cover training, and the peak and the energy the whole job.
    seconds = run["seconds"]
    rows = rows_between(log, gpu["uuid"], ended - seconds["train"], ended)
    whole = rows_between(log, gpu["uuid"], ended - seconds["total"], ended)
    if not rows:
        raise CheckError(f"nvidia-smi gave no reading of {gpu['uuid']} during the run")

    machine = run["machine"]
    device = next(device for device in machine["gpus"] if device["uuid"] == gpu["uuid"])
    for ours, field in (
        (gpu["name"], "name"),
        (device["name"], "name"),
        (device["compute_capability"], "compute_cap"),
        (machine["driver_version"], "driver_version"),
    ):
        if ours != rows[0][field]:
            raise CheckError(f"{field} is {ours!r}, and {rows[0][field]!r} to nvidia-smi")

    total, used = summary(rows, "memory.total", max), summary(whole, "memory.used", max)
    busy, watts = summary(rows, "utilization.gpu", mean), summary(rows, "power.draw", mean)
    joules = summary(whole, "power.draw", lambda draws: mean(draws) * seconds["total"])
    readings = [
        Reading("total MiB", mebibytes(device["memory_bytes"]), total, slack=1),
        Reading("peak MiB", mebibytes(gpu["peak_memory_bytes"]), used, share=0.05, slack=32),
        Reading("busy %", gpu["mean_utilization_percent"], busy, slack=15),
        Reading("W", gpu["mean_power_watts"], watts, share=0.15),
        Reading("J", gpu["energy_joules"], joules, share=0.25),
    ]
    if wrong := [reading for reading in readings if not reading.agrees()]:
        raise CheckError("ours/nvidia-smi's differ: " + ", ".join(map(str, wrong)))
    return "ours/nvidia-smi's: " + ", ".join(map(str, readings))
