"""Training and scoring one job in memory."""

import functools
import time
from collections.abc import Callable

import torch
from torch import Tensor

from tsbench.config.models import build_model, code_of, shape_of
from tsbench.data.splits import Split
from tsbench.data.task import Task
from tsbench.data.windows import DeviceSeries, ScoredOnly, Windows
from tsbench.evaluation.metrics import Evaluation, evaluate, mean_squared_error
from tsbench.models.naive import Naive, SeasonalNaive
from tsbench.runner.job import Job
from tsbench.store.records import Epoch
from tsbench.training.checkpoint import Checkpoints
from tsbench.training.device import Hardware, keep_freed_memory
from tsbench.training.loop import Diverged, Progress, Trainer

_on_device = functools.lru_cache(maxsize=1)(DeviceSeries)
_naive_mses: dict[str, tuple[float, float]] = {}  # the same for every model and seed of a sweep


class Experiment:
    def __init__(self, job: Job) -> None:
        keep_freed_memory()
        self.job, self.config, self.task = job, job.config, job.task
        self.hardware = Hardware.choose(job.config.trainer.device, job.config.trainer.precision)
        self.model = build_model(job.config, shape_of(job.config, job.task)).to(self.hardware.device)
        self.code = code_of(self.model)
        self.series = _on_device(job.task, self.hardware.device)

    def windows(self, split: Split) -> Windows:
        config = self.config
        return self.series.split(split, config.lookback, config.horizon, config.trainer.batch_size)

    def train(self, checkpoints: Checkpoints, on_epoch: Callable[[Epoch], None]) -> Progress:
        started, model, config = time.perf_counter(), self.model, self.config
        train, val = self.windows("train"), self.windows("val")
        continued = self.job.parent is not None
        with torch.no_grad():
            if model.profile is not None and not continued:
                rows = self.task.borders[0]
                model.profile.fit(self.series.truth[:, :rows], self.series.ordinals[:rows])
            model.eval().fit(ScoredOnly(train), ScoredOnly(val))
        fitting = time.perf_counter() - started
        progress = Progress()
        if any(parameter.requires_grad for parameter in model.parameters()):
            train = self.series.not_yet_trained(train, config.trainer.batch_size)
            trainer = Trainer(model, train, val, config.trainer, self.hardware, config.seed, checkpoints)
            progress = trainer.fit(on_epoch, keep_start=continued)
        progress.seconds += fitting
        return progress

    def evaluate(self, split: Split, half_widths: Tensor | None = None) -> Evaluation:
        windows = self.windows(split)
        with self.hardware.autocast():
            evaluation = evaluate(self.model.eval(), windows, self._naive_mses(windows), half_widths)
        if not evaluation.scores.mse < float("inf"):
            raise Diverged(f"on the {split} split")
        return evaluation

    def _naive_mses(self, windows: Windows) -> tuple[float, float]:
        key = repr(
            (self.task.summary, self.job.parent, windows.origins, windows.batch_size, self.model.shape)
        )
        if key not in _naive_mses:
            naive, seasonal = (
                mean_squared_error(model.to(self.hardware.device), windows)
                for model in (Naive(self.model.shape), SeasonalNaive(self.model.shape, period=None))
            )
            _naive_mses[key] = naive, seasonal
        return _naive_mses[key]

    def notes(self) -> list[str]:
        return [*self.model.declares("notes"), *_unread_columns(self, self.task)]


def _unread_columns(experiment: Experiment, task: Task) -> list[str]:
    name, declares, notes = experiment.config.model.name, experiment.model.declares, []
    if task.targets != task.channels and not declares("mixes_channels"):
        notes.append(f"{name} forecasts each column from its own past: it does not read the other columns.")
    if (task.known or task.options.holidays) and not declares("reads_features"):
        notes.append(f"{name} takes no calendar features, so it reads neither holidays nor known columns.")
    return notes
