"""Times in PyTorch what `gpubench-tui check` does on a GPU, for figures.py.

It takes a device and a JSON object of items' sizes, and prints one of their rates, in their units.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable

from figures import NO_PYTORCH, PRODUCTS

try:
    import torch
except ImportError as error:
    print(error, file=sys.stderr)
    sys.exit(NO_PYTORCH)

# As in `check`, whose products a power cap would otherwise slow by another amount.
SECONDS, BATCH_SECONDS = 0.4, 0.012
DELAY_CYCLES = 400_000


def batch_seconds(work: Callable[[], object], repeats: int) -> float:
    """By the GPU's clock. A delay comes first, so that the host's pace does not count."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))  # type: ignore[no-untyped-call]
    torch.cuda._sleep(DELAY_CYCLES)  # type: ignore[no-untyped-call]
    start.record()
    for _ in range(repeats):
        work()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1000


def calls_per_second(work: Callable[[], object]) -> float:
    batch_seconds(work, 1)  # which loads the kernel
    repeats, rates = 1, list[float]()
    while batch_seconds(work, repeats) < BATCH_SECONDS:
        repeats *= 2
    end = time.monotonic() + SECONDS
    while len(rates) < 3 or time.monotonic() < end:
        rates.append(repeats / batch_seconds(work, repeats))
    return statistics.median(rates)


def product(name: str, side: int) -> float:
    """TFLOP/s. The values matter, since they set the power that the card draws."""
    torch.backends.cuda.matmul.allow_tf32 = name == "matmul-tf32"
    half = torch.bfloat16 if torch.cuda.get_device_capability()[0] >= 8 else torch.float16
    dtype = half if name == "matmul-half" else torch.float32
    left, right, out = (
        torch.empty(side, side, dtype=dtype, device="cuda").uniform_(-1, 1) for _ in range(3)
    )
    return 2 * side**3 * calls_per_second(lambda: torch.mm(left, right.T, out=out)) / 1e12


def copy(name: str, size: int) -> float:
    """GB/s. Within the GPU each byte counts twice, as read and as written."""
    within = name == "memory-bandwidth"
    on_gpu = torch.randint(256, [size], dtype=torch.uint8, device="cuda")
    other = on_gpu.clone() if within else on_gpu.cpu().pin_memory()
    to, source = (on_gpu, other) if name == "upload" else (other, on_gpu)
    rate = size * calls_per_second(lambda: to.copy_(source, non_blocking=True)) / 1e9
    return 2 * rate if within else rate


def main() -> int:
    device, sizes = sys.argv[1], json.loads(sys.argv[2])
    if not torch.cuda.is_available():
        print(f"PyTorch {torch.__version__} cannot use CUDA", file=sys.stderr)
        return NO_PYTORCH
    torch.cuda.set_device(device)
    torch.backends.cuda.preferred_blas_library("cublaslt")
    rates = {name: (product if name in PRODUCTS else copy)(name, n) for name, n in sizes.items()}
    print(json.dumps(rates))
    return 0


if __name__ == "__main__":
    sys.exit(main())
