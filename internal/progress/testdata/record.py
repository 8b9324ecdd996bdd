"""Records what the programs of trainers.py print, on a terminal and through pipes.

    python record.py NAME...

It needs conda-forge's pytorch-cpu, tqdm, transformers, accelerate, lightning, rich and keras.
A recording's first line is the program's own truth and the versions. Each other line is what one
read returned: its time in seconds, its stream, and its text.
"""

import codecs
import json
import os
import pty
import select
import subprocess
import sys
import tempfile
import termios
import time
from importlib.metadata import version
from pathlib import Path

HERE = Path(__file__).resolve().parent
PACKAGES = ["torch", "tqdm", "transformers", "lightning", "rich", "keras"]
ENVIRONMENT = {
    "PYTHONUNBUFFERED": "1",
    "PYTHONWARNINGS": "ignore",
    "KERAS_BACKEND": "torch",
    "HF_HUB_OFFLINE": "1",
    "OMP_NUM_THREADS": "1",
    "TERM": "xterm-256color",
    "LANG": "C.UTF-8",
}


def channels(way: str) -> list[tuple[int, int]]:
    if way == "pipe":
        return [os.pipe(), os.pipe()]
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (6, 76) if way == "pane" else (24, 100))
    return [(ours, theirs)]


def listen(streams: list[int]) -> list[tuple[float, int, str]]:
    began, reads = time.monotonic(), []
    decoders = {stream: codecs.getincrementaldecoder("utf-8")() for stream in streams}
    while decoders:
        for stream in select.select(list(decoders), [], [])[0]:
            try:
                data = os.read(stream, 1 << 16)
            except OSError:  # as a terminal ends
                data = b""
            if data:
                seconds = round(time.monotonic() - began, 4)
                reads.append((seconds, streams.index(stream), decoders[stream].decode(data)))
            else:
                del decoders[stream]
                os.close(stream)
    return reads


def record(name: str, way: str, folder: str) -> str:
    ends, truth = channels(way), Path(folder, "truth.json")
    with subprocess.Popen(
        [sys.executable, HERE / "trainers.py", name, truth],
        stdin=subprocess.DEVNULL,
        stdout=ends[0][1],
        stderr=ends[-1][1],
        cwd=folder,
        env=ENVIRONMENT | {"HOME": folder},
    ) as program:
        for _, theirs in ends:
            os.close(theirs)
        reads = listen([ours for ours, _ in ends])
    if program.returncode != 0:
        sys.exit("".join(text for _, _, text in reads))
    head = json.loads(truth.read_text()) | {"versions": {p: version(p) for p in PACKAGES}}
    text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in [head, *reads])
    for path in (sys.prefix, folder, str(HERE)):
        text = text.replace(path, "...")
    return text


for name in sys.argv[1:]:
    narrow = ["pane"] if name.startswith("lightning") else []  # where its bars are cut or wrap
    for way in ["terminal", "pipe", *narrow]:
        with tempfile.TemporaryDirectory() as folder:
            (HERE / f"{name}.{way}.jsonl").write_text(record(name, way, folder))
