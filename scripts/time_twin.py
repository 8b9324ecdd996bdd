"""Times one way of running a preset's twin, for yardstick and gpu-check.

The first line of stdin is the job. Each line after it asks for a turn, whose
result is a line of stdout.
"""

import itertools
import json
import math
import resource
import sys
import time
from collections.abc import Callable

import torch
from torch import Tensor

import twin
from harness import Record

BATCHES = 4
# Enough for cudnn.benchmark, and for torch.compile to compile and then record its CUDA graph.
WARM_UP_STEPS = {"cpu": 2, "cuda": 5}


def stepper(job: Record, subject: twin.Twin, device: torch.device) -> Callable[[], None]:
    """Returns a function that does one step, on batches that are already on the device."""
    layout = torch.channels_last if job["channels_last"] else torch.contiguous_format
    training = job["mode"] == "train"
    model = subject.model.to(device, memory_format=layout)  # type: ignore[call-overload]
    model.train(training)
    optimizer = subject.optimizer()
    batches = itertools.cycle(
        [
            (
                torch.randn(job["batch"], *subject.input).to(device, memory_format=layout),
                torch.randint(subject.classes, [job["batch"]], device=device),
            )
            for _ in range(BATCHES)
        ]
    )

    def forward(samples: Tensor, labels: Tensor) -> Tensor:
        logits: Tensor = model(samples)
        return twin.loss(logits, labels) if training else logits

    run = torch.compile(forward, mode="reduce-overhead") if job["compiled"] else forward

    def train() -> None:
        optimizer.zero_grad()
        torch.autograd.backward(run(*next(batches)))
        optimizer.step()

    def predict() -> None:
        with torch.inference_mode():
            run(*next(batches))

    return train if training else predict


def steps_per_second(step: Callable[[], None], device: torch.device, seconds: float) -> float:
    synchronize = torch.get_device_module(device).synchronize
    synchronize()
    steps, start = 0, time.perf_counter()
    while steps == 0 or time.perf_counter() - start < seconds:
        step()
        steps += 1
    synchronize()
    return steps / (time.perf_counter() - start)


def main() -> None:
    job = json.loads(sys.stdin.readline())
    torch.set_flush_denormal(True)  # before there are threads, which inherit it
    torch.set_num_threads(job["threads"])
    torch.manual_seed(1)
    device = torch.device(job["device"])
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True

    subject = twin.Twin(job["toml"])
    step = stepper(job, subject, device)
    for _ in range(WARM_UP_STEPS[device.type]):
        step()
    settling, rate = job["seconds"] / 10, math.inf
    for _ in sys.stdin:
        if rate * settling > 1:  # until clocks and caches settle, which a long step does not notice
            steps_per_second(step, device, settling)
        rate = steps_per_second(step, device, job["seconds"])
        result = {
            "samples_per_second": job["batch"] * rate,
            "parameters": sum(p.numel() for p in subject.model.parameters()),
            "version": torch.__version__,
            "ram_bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024,
            "gpu_bytes": None,
        }
        if device.type == "cuda":  # PyTorch keeps what it has taken, so this is its steady peak
            free, total = torch.cuda.mem_get_info(device)
            result["gpu_bytes"] = total - free
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
