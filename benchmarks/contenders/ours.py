"""tsbench's own training step and validation pass."""

import time
from pathlib import Path

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.cases import Case
from benchmarks.contenders.protocol import finish, serve
from tsbench import process
from tsbench.config.resolve import resolve
from tsbench.config.tree import ConfigTree
from tsbench.core.spec import Settings
from tsbench.data.windows import Windows
from tsbench.evaluation.metrics import mean_errors
from tsbench.runs.datasets import Datasets
from tsbench.runs.fit import Learner
from tsbench.training.losses import mse
from tsbench.training.step import TrainingStep

TREE = ConfigTree()
_SIZES = ("d_model", "d_ff", "heads", "encoder_layers", "decoder_layers", "dropout")


def settings_of(case: Case) -> Settings:
    wanted = {
        **{name: getattr(case, name) for name in ("model", "lookback", "horizon")},
        **{f"model.{name}": getattr(case, name) for name in _SIZES},
        **{f"attention.{name}": getattr(case, name) for name in ("factor", "modes")},
        **{f"trainer.{name}": getattr(case, name) for name in ("device", "precision", "execution")},
        "trainer": "paper",
        "trainer.batch_size": case.batch,
        # As in Time-Series-Library. TiDE keeps its dense path, which the peer computes too.
        "model.periods_from": "batch",
        "model.routers": case.factor,
        "model.feature_width": 2,
        "model.step_width": case.channels,
    }
    has = resolve(TREE, {"model": case.model}).all_settings
    return {key: value for key, value in wanted.items() if key in has}


class Ours:
    def __init__(self, case: Case, file: Path) -> None:
        config = resolve(
            TREE,
            settings_of(case) | {"dataset": "file", "dataset.path": str(file), "dataset.benchmark": True},
        )
        self.case, self.learner = case, Learner(*Datasets().prepared(config))
        self.model, self.windows = self.learner.model, self.learner.windows("train")
        self.step = TrainingStep(self.model, mse, self.windows, config.trainer, self.learner.hardware)

    def train(self, steps: int) -> float:
        self.model.train()
        batches = torch.randint(len(self.windows), (steps, self.case.batch), device=self.case.device)
        started = time.perf_counter()
        for indices in batches:
            self.step(indices, 1, 1e-4, 0.9)
        finish(self.case)
        return (time.perf_counter() - started) / steps

    def infer(self, batches: int) -> float:
        case, origins = self.case, self.windows.origins[: batches * self.case.batch]
        windows = Windows(self.windows.tensors, origins, case.lookback, case.horizon, case.batch)
        assert windows.counts.size  # computed once a run, not once a pass
        started = time.perf_counter()
        mean_errors(self.model.eval(), windows, self.step.graphs)
        return (time.perf_counter() - started) / len(windows)

    def flops(self) -> int:
        """Of one step's matrix products."""
        torch.backends.mkldnn.enabled = False  # type: ignore[assignment]  # the counter knows only aten's
        with FlopCounterMode(display=False) as counter:
            self.train(1)
        torch.backends.mkldnn.enabled = True  # type: ignore[assignment]
        return counter.get_total_flops()


if __name__ == "__main__":
    process.is_ours = True
    serve(Ours)
