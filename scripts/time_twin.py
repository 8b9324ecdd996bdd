"""Times a preset's twin, for rival.py.

Each line of stdin is a job, and each line of stdout the result of one turn of it.
A job that equals the last one goes on with the same model, already warmed up.
"""

import gc
import itertools
import json
import math
import resource
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

import rival
import twin
from harness import Record
from language_twin import LanguageTwin

Step = Callable[[], object]

BATCHES = 4
LAYOUTS = {rival.NCHW: torch.contiguous_format, rival.CHANNELS_LAST: torch.channels_last}
# Enough for cudnn.benchmark, and for torch.compile to compile and then record its CUDA graph.
WARM_UP_STEPS = {"cpu": 2, "cuda": 5}


def warmed_up(step: Step, device: torch.device) -> Step:
    for _ in range(WARM_UP_STEPS[device.type]):
        step()
    return step


@dataclass
class Replay:
    """A captured function, which must live on: the graph uses the tensors that it holds."""

    graph: torch.cuda.CUDAGraph
    captured: Step

    def __call__(self) -> None:
        self.graph.replay()


def graphed(step: Step, parts: list[Step], device: torch.device) -> list[Step]:
    """Warms up a step, and then captures each of its parts as a CUDA graph to replay.

    PyTorch requires the warm-up to be on a side stream. The capture uses the same one,
    so that cuBLAS has already made its workspace for it.
    """
    stream, replays = torch.cuda.Stream(), list[Step]()  # type: ignore[no-untyped-call]
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        warmed_up(step, device)
    torch.cuda.current_stream().wait_stream(stream)
    for part in parts:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream):
            part()
        replays.append(Replay(graph, part))
    return replays


class Contestant:
    """One job's model, with batches that are already on the device."""

    def __init__(self, job: Record) -> None:
        self.job, self.device = job, torch.device(job["device"])
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)
            torch.backends.cudnn.benchmark = True
            torch.backends.cudnn.allow_tf32 = job["precision"] != "fp32"
            torch.backends.cuda.matmul.allow_tf32 = job["precision"] != "fp32"

        torch.manual_seed(1)
        self.twin: twin.Trainable
        if job["form"] in LAYOUTS:
            self.twin = twin.Twin(job["toml"]).place(self.device, LAYOUTS[job["form"]])
        else:
            self.twin = LanguageTwin(job["toml"], job["form"] == rival.LEAN, self.device)
        # A graph reads fixed addresses. It keeps its one batch, and so is spared a copy.
        count = 1 if job["graphed"] else BATCHES
        self.batches = [self.twin.batch(job["batch"]) for _ in range(count)]
        steps = {"train": self.trainer, "predict": self.predictor, "generate": self.writer}
        self.step = steps[job["mode"]]()
        self.rate = math.inf  # steps/s in the last turn

    def forward(self, head: Callable[[Tensor, Tensor], Tensor]) -> Callable[[], Tensor]:
        """Returns a function that runs the next batch through the model and head."""
        job, model, batches = self.job, self.twin.model, itertools.cycle(self.batches)

        def forward(samples: Tensor, labels: Tensor) -> Tensor:
            with twin.autocast(self.device.type, job["precision"]):
                return head(model(samples), labels)

        # reduce-overhead makes CUDA graphs of its own, which cannot go inside ours.
        mode = "default" if job["graphed"] else "reduce-overhead"
        run = torch.compile(forward, mode=mode) if job["compiled"] else forward
        return lambda: run(*next(batches))

    def predictor(self) -> Step:
        half = twin.HALF_TYPES.get(self.job["precision"])
        for module in self.twin.model.eval().modules():
            if half and isinstance(module, nn.Conv2d | nn.Linear):
                module.to(half)  # once, where autocast would do it in every step
        step = torch.inference_mode()(self.forward(lambda logits, _: logits))
        if self.job["graphed"]:
            return graphed(step, [step], self.device)[0]
        return warmed_up(step, self.device)

    def writer(self) -> Step:
        """A step is a whole round: the prompts, and all their new tokens."""
        assert isinstance(self.twin, LanguageTwin)
        job, model = self.job, self.twin.model.eval()
        if half := twin.HALF_TYPES.get(job["precision"]):
            model.to(half)
        prompts = self.twin.tokens(job["batch"], job["prompt_tokens"])
        generate = torch.inference_mode()(model.generate)
        warmed_up(lambda: generate(prompts, min(job["new_tokens"], 4)), self.device)
        return lambda: generate(prompts, job["new_tokens"])

    def trainer(self) -> Step:
        job, loss = self.job, self.forward(twin.loss)
        optimizer = self.twin.optimizer(capturable=job["graphed"])
        parameters = list(self.twin.model.parameters())
        scaler = twin.loss_scaler(self.device.type, job["precision"])
        fused = optimizer.defaults.get("fused")
        if job["compiled"] and not fused:
            optimizer.step = torch.compile(optimizer.step)  # type: ignore[assignment, method-assign]

        def backward() -> None:
            optimizer.zero_grad()  # to None, so that a replay overwrites the gradients
            torch.autograd.backward(scaler.scale(loss()))

        def update() -> None:
            if self.twin.clip:
                scaler.unscale_(optimizer)
                nn.utils.clip_grad_norm_(parameters, self.twin.clip)
            scaler.step(optimizer)
            scaler.update()

        def step() -> None:
            backward()
            update()

        if not job["graphed"]:
            return warmed_up(step, self.device)
        if fused or not scaler.is_enabled():
            return graphed(step, [step], self.device)[0]

        # Unless the optimizer is fused, GradScaler reads its overflow flag on the host, which
        # a capture forbids. So it runs between two graphs, and calls the second.
        replay, replay_optimizer = graphed(step, [backward, optimizer.step], self.device)
        optimizer.step = replay_optimizer  # type: ignore[assignment, method-assign]

        def split_step() -> None:
            replay()
            update()

        return split_step

    def steps_per_second(self, seconds: float) -> float:
        """Waits for the device about ten times, or a host could queue minutes of replays."""
        synchronize = torch.get_device_module(self.device).synchronize
        synchronize()
        steps, burst, start = 0, 1, time.perf_counter()
        while True:
            for _ in range(burst):
                self.step()
            synchronize()
            steps, elapsed = steps + burst, time.perf_counter() - start
            if elapsed >= seconds:
                return steps / elapsed
            burst = math.ceil(steps / elapsed * seconds / 10)

    def turn(self) -> Record:
        settling = self.job["seconds"] / 10
        if self.rate * settling > 1:  # for clocks and caches, which a long step does not notice
            self.steps_per_second(settling)
        self.rate = self.steps_per_second(self.job["seconds"])
        result = {
            "samples_per_second": self.job["batch"] * self.job.get("new_tokens", 1) * self.rate,
            "parameters": self.twin.parameters(),
            "version": torch.__version__,
            "ram_bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024,
            "gpu_bytes": None,
        }
        if self.device.type == "cuda":  # PyTorch keeps what it has taken, so this is its peak
            free, total = torch.cuda.mem_get_info(self.device)
            result["gpu_bytes"] = total - free
        return result


def main() -> None:
    torch.set_flush_denormal(True)  # before there are threads, which inherit it
    contestant = None
    for line in sys.stdin:
        job = json.loads(line)
        if contestant and contestant.job != job:
            contestant = None
            torch.compiler.reset()
            gc.collect()
            torch.cuda.empty_cache()
        if contestant is None:
            torch.set_num_threads(job["threads"])
            contestant = Contestant(job)
        print(json.dumps(contestant.turn()), flush=True)


if __name__ == "__main__":
    try:
        main()
    except Exception as error:  # PyTorch's messages end in advice, so end with their first line
        traceback.print_exc()
        print(f"{type(error).__name__}: {error}".splitlines()[0], file=sys.stderr, flush=True)
        sys.exit(1)
