"""The training loop."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
import torch
from torch import Tensor

from tsbench.data.windows import Windows
from tsbench.errors import UserError
from tsbench.evaluation.metrics import mean_squared_error
from tsbench.models.pipeline import Pipeline
from tsbench.progress import progress_bar, say
from tsbench.store.records import Epoch
from tsbench.training.checkpoint import Checkpoints
from tsbench.training.device import Hardware
from tsbench.training.optimizer import WeightAverage, copy_of, overwrite
from tsbench.training.options import TrainerOptions
from tsbench.training.schedule import Schedule
from tsbench.training.step import TrainingStep


class Diverged(UserError):
    def __init__(self, when: str) -> None:
        super().__init__(
            f"The loss is not finite {when}. Try a lower trainer.lr, trainer.clip=1, "
            "trainer.precision=fp32 or norm=instance."
        )


@dataclass
class Progress:
    step: int = 0
    history: list[Epoch] = field(default_factory=list)
    best_epoch: int = 0
    best_mse: float = math.inf
    seconds: float = 0.0
    step_ms: list[float] = field(default_factory=list)  # one median an epoch


class Trainer:
    def __init__(
        self,
        model: Pipeline,
        train: Windows,
        val: Windows,
        options: TrainerOptions,
        hardware: Hardware,
        seed: int,
        checkpoints: Checkpoints,
    ) -> None:
        self.model, self.train, self.val, self.options = model, train, val, options
        self.hardware, self.seed, self.checkpoints = hardware, seed, checkpoints
        self.step = TrainingStep(model, train, options, hardware)
        self.average = WeightAverage(self.step.parameters, options.ema)
        self.per_step = options.batch_size * options.accumulate
        whole, rest = divmod(len(train), self.per_step)
        self.schedule = Schedule(options, max(1, whole + bool(rest and not options.drop_last)))
        self.progress = Progress()
        self.totals: dict[str, Tensor] = {}  # this epoch's losses, summed on the device
        self.best: list[Tensor] = []

    def fit(
        self, on_epoch: Callable[[Epoch], None] = lambda epoch: None, keep_start: bool = False
    ) -> Progress:
        """Train, and leave the model at its best validation MSE; with `keep_start` the start competes too."""
        self._clock = time.perf_counter()
        if saved := self.checkpoints.latest():
            self._restore(saved)
            say(f"  resumed at step {self.progress.step}")
        elif keep_start:
            self._validate()
        progress, total = self.progress, self.schedule.total_steps
        with self.checkpoints.deferring_signals(), progress_bar(total, progress.step, "step") as bar:
            while (
                progress.step < total and len(progress.history) - progress.best_epoch < self.options.patience
            ):
                number = len(progress.history) + 1
                losses = self._train_epoch(number, bar.update)
                epoch = self._finish_epoch(number, losses)
                bar.set_postfix_str(f"epoch {number}, validation MSE {epoch.val_mse:.4f}")
                on_epoch(epoch)
                self.checkpoints.offer(self._state, epoch_ended=True)
        if self.best:
            overwrite(self._weights(), self.best)
        self._count_time()
        return progress

    def _train_epoch(self, number: int, advance: Callable[[], object]) -> dict[str, float]:
        progress, per_epoch = self.progress, self.schedule.steps_per_epoch
        first = (number - 1) * per_epoch
        last = min(first + per_epoch, self.schedule.total_steps)
        order = np.random.default_rng([self.seed, number]).permutation(len(self.train))
        batches = torch.from_numpy(order).to(self.hardware.device).split(self.per_step)
        self.model.train()
        times = [time.perf_counter()]
        while progress.step < last:
            self.checkpoints.offer(self._state)
            self.step(batches[progress.step - first], *self.schedule(progress.step), self.totals)
            progress.step += 1
            self.average.update(progress.step)
            advance()
            times.append(time.perf_counter())
        losses = {name: total.item() / (last - first) for name, total in self.totals.items()}
        self.totals = {}
        # A GPU runs behind the host, so there only the whole epoch's time is real.
        mean = (time.perf_counter() - times[0]) / (len(times) - 1)
        on_cpu = self.hardware.device.type == "cpu"
        progress.step_ms.append(1000 * (statistics.median(np.diff(times).tolist()) if on_cpu else mean))
        return losses

    def _finish_epoch(self, number: int, losses: dict[str, float]) -> Epoch:
        loss = losses.pop("loss")
        if not math.isfinite(loss) or not math.isfinite(mse := self._validate(number)):
            raise Diverged(f"in epoch {number}")
        lr, _ = self.schedule(self.progress.step - 1)
        diagnostics = losses | self.model.diagnostics()
        epoch = Epoch(epoch=number, train_loss=loss, val_mse=mse, lr=lr, diagnostics=diagnostics)
        self.progress.history.append(epoch)
        return epoch

    def _validate(self, epoch: int = 0) -> float:
        with self.average.applied():
            with self.hardware.autocast():
                mse = mean_squared_error(self.model.eval(), self.val)
            if mse <= self.progress.best_mse:
                self.progress.best_mse, self.progress.best_epoch = mse, epoch
                self.best = copy_of(self._weights())
        return mse

    def _weights(self) -> list[Tensor]:
        return [*self.model.parameters(), *self.model.buffers()]

    def _tensors(self) -> list[Tensor]:
        return [*self._weights(), *self.step.optimizer.state, *self.average.state]

    def _count_time(self) -> None:
        now = time.perf_counter()
        self.progress.seconds, self._clock = self.progress.seconds + now - self._clock, now

    def _state(self) -> dict[str, Any]:
        self._count_time()
        return {
            "progress": msgspec.to_builtins(self.progress),
            "tensors": [tensor.detach() for tensor in self._tensors()],
            "best": self.best,
            "totals": self.totals,
            "scaler": self.step.scaler.state_dict(),
            "random": self.hardware.random_state(),
        }

    def _restore(self, saved: dict[str, Any]) -> None:
        self.progress = msgspec.convert(saved["progress"], Progress)
        overwrite(self._tensors(), saved["tensors"])
        self.best = saved["best"]
        self.totals = {name: total.to(self.hardware.device) for name, total in saved["totals"].items()}
        if saved["scaler"]:
            self.step.scaler.load_state_dict(saved["scaler"])
        self.hardware.set_random_state(saved["random"])
