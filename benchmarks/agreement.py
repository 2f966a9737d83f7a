"""Whether a GPU computes what the CPU does, and a graph what the eager step does."""

import copy
import math
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from benchmarks.contenders.ours import TREE
from benchmarks.contenders.protocol import ROOT
from benchmarks.tables import show
from tsbench.config.resolve import resolve
from tsbench.core.result import CHECKPOINT
from tsbench.core.spec import Settings
from tsbench.runs.datasets import Datasets
from tsbench.runs.fit import Learner
from tsbench.runs.records import find_runs
from tsbench.training.checkpoint import Checkpoints
from tsbench.training.device import Hardware

MODELS = [
    name for name in TREE.options("model") if name not in ("auto", "chronos", "timesfm", "ensemble", "tslib")
]
# Five epochs of five steps, the last of each short.
_BRIEF: Settings = {
    "recipe": "compact",
    "dataset.rows": 300,
    "lookback": 48,
    "horizon": 24,
    "trainer.batch_size": 32,
    "trainer.max_epochs": 5,
    "trainer.patience": 5,
    "trainer.lr": 1e-3,
}
_HARDER: Settings = {"trainer.precision": "fp16", "trainer.batch_size": 16, "trainer.accumulate": 2}
_DRAWING = ("informer", "duet")  # beyond dropout, and each device has its own draws
# Rounding can change which lags, queries or periods are picked, so half precision is given much room.
_LIMITS = {
    "forecast, fp32": 2e-3,
    "bf16": 0.1,
    "fp16": 0.1,
    "training, fp32": 0.02,
    "captured": 0.02,
    "fp16, accumulated": 0.02,
    "one cycle": 0.02,
}


class Trained(NamedTuple):
    learner: Learner
    curve: Tensor  # each epoch's training loss and validation MSE
    was_captured: bool


def _train(settings: Settings) -> Trained:
    has = resolve(TREE, {"model": settings["model"]}).all_settings
    config = resolve(TREE, {k: v for k, v in settings.items() if k in has or not k.startswith("model.")})
    learner = Learner(*Datasets().prepared(config))
    progress = learner.fit(Checkpoints(), lambda epoch: None)
    curve = torch.tensor([[epoch.train_loss, epoch.val_mse] for epoch in progress.history])
    return Trained(learner, curve, progress.captured)


def _curve_distance(found: Trained, expected: Trained) -> float:
    return (found.curve / expected.curve - 1).abs().max().item()


@torch.no_grad()
def _forecast_distance(on_cpu: Learner, hardware: Hardware) -> float:
    batch, _ = on_cpu.windows("test").gather(torch.arange(32))
    expected, moved = on_cpu.model.eval()(batch), copy.deepcopy(on_cpu.model).to(hardware.device)
    with hardware.autocast():
        found = moved(batch.map(lambda part: part.to(hardware.device))).cpu()
    return ((found - expected).norm() / expected.norm()).item()


def _distances(model: str, device: str) -> list[float | None]:
    """In the order of `_LIMITS`; None where one does not apply."""
    torch.set_num_threads(1)
    settings = _BRIEF | {"model": model, "trainer.device": device}
    exact = settings | {"trainer.precision": "fp32", "model.dropout": 0, "model.head_dropout": 0}
    on_cpu = _train(exact | {"trainer.device": "cpu"})
    distances: list[float | None] = [
        _forecast_distance(on_cpu.learner, Hardware.choose(device, kind)) for kind in ("fp32", "bf16", "fp16")
    ]
    if not len(on_cpu.curve):
        return [*distances, None, None, None, None]
    distances.append(None if model in _DRAWING else _curve_distance(_train(exact), on_cpu))
    for variant in (settings, settings | _HARDER, settings | {"trainer.schedule": "one_cycle"}):
        eager, captured = (_train(variant | {"trainer.execution": kind}) for kind in ("eager", "captured"))
        fell_back = device != "cpu" and not captured.was_captured
        distances.append(math.inf if fell_back else _curve_distance(captured, eager))
    return distances


def agreement(device: str, models: list[str]) -> bool:
    workers = max(1, min(12, (os.cpu_count() or 1) - 1))
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        futures = {model: pool.submit(_distances, model, device) for model in models}
    rows = [
        [model, f"FAILED: {future.exception()}"]
        if future.exception()
        else [model, *map(_judged, future.result(), _LIMITS.values())]
        for model, future in futures.items()
    ]
    title = "Relative distance of forecasts and curves from the CPU's, then of captured from eager curves"
    show(title, ["model", *_LIMITS], rows)
    return not any("FAILED" in cell for row in rows for cell in row)


def _judged(distance: float | None, limit: float) -> str:
    if distance is None:
        return ""
    return (f"{distance:.0e}" if distance else "0") + ("" if distance < limit else " FAILED")


def resumption(device: str, scratch: Path) -> bool:
    def start(folder: str) -> subprocess.Popen[str]:
        words = f"model=itransformer recipe=compact trainer.checkpoint_seconds=0.1 trainer.device={device}"
        words += " trainer.execution=captured"
        command = [sys.executable, "run.py", *words.split(), f"output_dir={scratch / folder}"]
        return subprocess.Popen(
            command, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )

    whole, broken = start("whole"), start("broken")
    while broken.poll() is None and not any(scratch.glob(f"broken/*/{CHECKPOINT}")):
        time.sleep(0.005)
    broken.send_signal(signal.SIGKILL)
    broken.wait()
    log, _ = start("broken").communicate()[1], whole.communicate()
    mses = [run.val.mse for run in find_runs(scratch).results.values()]
    passed = "resumed at step" in log and len(mses) == 2 and math.isclose(*mses, rel_tol=0.02)
    print(f"\nValidation MSE, killed and resumed, and unbroken: {mses}{'' if passed else ' FAILED'}")
    return passed
