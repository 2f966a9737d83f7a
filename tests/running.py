"""Data files for runs, and what runs leave behind."""

import json
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from tsbench.training.step import TrainingStep

SMALL = "lookback=24 horizon=8 dataset.rows=600 trainer.max_epochs=2"
OWN_FILE = "lookback=24 horizon=8 dataset=file dataset.path=data.csv trainer.max_epochs=2"
FILE = f"{OWN_FILE} dataset.benchmark=true"  # with the papers' defaults: dlinear, no recipe, no final fit
TINY = "model.d_model=8 model.d_ff=8 model.heads=2"


def frame(rows=500, freq="h", seed=0):
    """Three noisy columns of very unlike size."""
    noise, wave = np.random.default_rng(seed).normal(size=(3, rows)), np.sin(np.arange(rows) * np.pi / 12)
    columns = {
        "small": 0.001 * (wave + noise[0]),
        "load": 5000 + 300 * wave + 40 * noise[1],
        "temp": 20 + noise[2],
    }
    return pd.DataFrame(columns, index=pd.date_range("2024-01-01", periods=rows, freq=freq, name="time"))


def folders(output_dir="outputs"):
    return sorted(path.parent for path in Path(output_dir).rglob("result.json"))


def results(output_dir="outputs"):
    return [json.loads((folder / "result.json").read_text()) for folder in folders(output_dir)]


def result(output_dir="outputs"):
    (only,) = results(output_dir)
    return only


def numbers(output_dir="outputs"):
    """All that must repeat exactly, by folder name."""
    keys = ("val", "test", "history", "epochs")
    return {
        f.name: [r.get(key) for key in keys]
        for f, r in zip(folders(output_dir), results(output_dir), strict=True)
    }


def stored(output_dir="outputs"):
    (folder,) = folders(output_dir)
    return torch.load(folder / "model.pt")


def start(line, prelude="", **options):
    """A command in a process of its own, after the Python in `prelude`."""
    program = f"{prelude}\nfrom tsbench.cli import main\nmain()"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([sys.executable, "-c", program, *shlex.split(line)], **options)


def wait_until(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.005)


def interrupt_at(monkeypatch, step):
    """Press Ctrl-C during this training step. Returns a list that grows by one with every step."""
    call, calls = TrainingStep.__call__, []

    def counted(*arguments):
        calls.append(None)
        if len(calls) == step:
            signal.raise_signal(signal.SIGINT)
        call(*arguments)

    monkeypatch.setattr(TrainingStep, "__call__", counted)
    return calls
