"""tsbench's own training step and validation pass."""

import time
from pathlib import Path

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.cases import Case
from benchmarks.contenders.protocol import finish, serve
from tsbench.config.datasets import Tasks
from tsbench.config.resolve import resolve
from tsbench.config.tree import ConfigTree
from tsbench.data.windows import Windows
from tsbench.evaluation.metrics import mean_squared_error
from tsbench.runner.experiment import Experiment
from tsbench.runner.job import Job
from tsbench.store.records import Settings
from tsbench.training.step import TrainingStep

TREE = ConfigTree()


def settings_of(case: Case) -> Settings:
    wanted = {
        **{name: getattr(case, name) for name in ("model", "lookback", "horizon")},
        **{f"model.{n}": getattr(case, n) for n in ("d_model", "d_ff", "heads", "encoder_layers", "dropout")},
        **{f"attention.{name}": getattr(case, name) for name in ("factor", "modes")},
        **{f"trainer.{name}": getattr(case, name) for name in ("device", "precision", "execution")},
        "trainer": "paper",
        "trainer.batch_size": case.batch,
    }
    has = resolve(TREE, {"model": case.model}).all_settings
    return {key: value for key, value in wanted.items() if key in has}


class Ours:
    def __init__(self, case: Case, file: Path) -> None:
        config = resolve(TREE, settings_of(case) | {"dataset": "file", "dataset.path": str(file)})
        self.case, self.experiment = case, Experiment(Job(config, Tasks()(config)))
        self.model, self.windows = self.experiment.model, self.experiment.windows("train")
        self.step = TrainingStep(self.model, self.windows, config.trainer, self.experiment.hardware)

    def train(self, steps: int) -> float:
        self.model.train()
        batches = torch.randint(len(self.windows), (steps, self.case.batch), device=self.case.device)
        totals, started = dict[str, torch.Tensor](), time.perf_counter()
        for indices in batches:
            self.step(indices, 1e-4, 0.9, totals)
        finish(self.case)
        return (time.perf_counter() - started) / steps

    def infer(self, batches: int) -> float:
        case, origins = self.case, self.windows.origins[: batches * self.case.batch]
        windows = Windows(self.windows.series, origins, case.lookback, case.horizon, case.batch)
        assert windows.counts.size  # computed once a run, not once a pass
        started = time.perf_counter()
        with self.experiment.hardware.autocast():
            mean_squared_error(self.model.eval(), windows)
        return (time.perf_counter() - started) / len(windows)

    def flops(self) -> int:
        """Of one step's matrix products."""
        torch.backends.mkldnn.enabled = False  # type: ignore[assignment]  # the counter knows only aten's
        with FlopCounterMode(display=False) as counter:
            self.train(1)
        torch.backends.mkldnn.enabled = True  # type: ignore[assignment]
        return counter.get_total_flops()


if __name__ == "__main__":
    serve(Ours)
