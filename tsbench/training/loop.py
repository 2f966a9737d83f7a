"""The training loop."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
import numpy as np
import torch

from tsbench.core.result import Epoch
from tsbench.errors import UserError
from tsbench.progress import progress_bar, say
from tsbench.training.checkpoint import Checkpoints, migrated
from tsbench.training.graphs import Graphs
from tsbench.training.optimizer import Tensors, copy_of, overwrite
from tsbench.training.schedule import Schedule
from tsbench.training.step import TrainingStep

_SAVED_A_SECOND = 10**7  # bytes for each second of training: a few percent of a disk's speed


class Diverged(UserError):
    """A loss or a score is not finite."""

    def __init__(self, when: str) -> None:
        super().__init__(
            f"The loss is not finite {when}. Try a lower trainer.lr, trainer.clip=1, "
            "trainer.precision=fp32 or norm=instance."
        )


class Validation(NamedTuple):
    """The validation scores after an epoch."""

    mse: float
    monitored: float | None  # the metric that early stopping watches, unless that is the MSE
    badness: float  # of the watched metric: lower is better


@dataclass
class Progress:
    """How far training has come."""

    step: int = 0
    history: list[Epoch] = field(default_factory=list)
    best_epoch: int = 0
    best_badness: float = math.inf
    seconds: float = 0.0
    step_ms: list[float] = field(default_factory=list)  # one median an epoch
    captured: bool = False  # whether steps were replayed as CUDA graphs
    processes: int = 1

    def describe(self) -> dict[str, str]:
        return {"cuda_graphs": str(self.captured).lower(), "processes": str(self.processes)}


class Trainer:
    """Trains a model epoch by epoch, with early stopping on validation, and resumes from checkpoints."""

    def __init__(
        self,
        step: TrainingStep,
        validate: Callable[[Graphs], Validation],
        seed: int,
        checkpoints: Checkpoints,
    ) -> None:
        self.step, self.validate, self.seed, self.checkpoints = step, validate, seed, checkpoints
        self.model, self.train, self.hardware, self.ranks = (
            step.model,
            step.windows,
            step.hardware,
            step.ranks,
        )
        self.options = options = step.options
        self.windows_per_step = options.batch_size * options.accumulate
        whole, rest = divmod(len(self.train), self.windows_per_step)
        self.schedule = Schedule(
            options, options.epoch_steps or max(1, whole + bool(rest and not options.drop_last))
        )
        self.progress = Progress()
        self.best: Tensors = {}

    def fit(self, on_epoch: Callable[[Epoch], None], epochs: float = math.inf) -> Progress:
        """For at most `epochs` of the schedule. Leaves the model with its best weights on validation."""
        self._clock = self._now()
        if saved := self.ranks.from_leader(self.checkpoints.latest()):
            self._restore(saved)
            say(f"  resumed at step {self.progress.step}")
        bar = progress_bar(self.schedule.total_steps, self.progress.step, "step")
        with bar, self.checkpoints.deferring_signals():
            while not self._is_done() and len(self.progress.history) < epochs:
                number = len(self.progress.history) + 1
                losses = self._train_epoch(number, bar.update)
                epoch = self._finish_epoch(number, losses)
                bar.set_postfix_str(f"epoch {number}, validation MSE {epoch.val_mse:.4f}")
                if not self._report(epoch, on_epoch):
                    break
                self.checkpoints.offer(self._state, self._seconds_between_epoch_saves())
        if self.best:
            overwrite(self._weights(), self.best)
        self._count_time()
        self.progress.captured, self.progress.processes = bool(self.step.graphs.recordings), self.ranks.count
        return self.progress

    def _report(self, epoch: Epoch, on_epoch: Callable[[Epoch], None]) -> bool:
        """Whether to go on. `on_epoch` may end training by raising, which the followers must hear of."""
        try:
            if not math.isfinite(epoch.val_mse):
                raise Diverged(f"in epoch {epoch.epoch}")
            on_epoch(epoch)
        except BaseException:
            self.ranks.agree(go_on=False)
            raise
        return self.ranks.agree(go_on=True)

    def _is_done(self) -> bool:
        epochs_since_best = len(self.progress.history) - self.progress.best_epoch
        return self.progress.step >= self.schedule.total_steps or epochs_since_best >= self.options.patience

    def _train_epoch(self, number: int, advance_bar: Callable[[], object]) -> dict[str, float]:
        """Returns the mean of each loss."""
        progress = self.progress
        first_step = (number - 1) * self.schedule.steps_per_epoch
        steps = min(self.schedule.steps_per_epoch, self.schedule.total_steps - first_step)
        order = self._order(np.random.default_rng([self.seed, number]))
        batches = torch.from_numpy(order).to(self.hardware.device).split(self.windows_per_step)
        self.model.train()
        times = [self._now()]
        for windows in batches[progress.step - first_step : steps]:  # a resumed epoch skips those done
            self.checkpoints.offer(self._state)
            lr, beta1 = self.schedule(progress.step)
            progress.step += 1
            if self.ranks.count > 1:  # each process has its own draws, and a checkpoint need not hold them
                entropy = np.random.SeedSequence([self.seed, progress.step, self.ranks.rank])
                torch.manual_seed(int(entropy.generate_state(1)[0]))
            self.step(windows, progress.step, lr, beta1)
            advance_bar()
            times.append(self._now())
        losses = {name: total.item() / steps for name, total in self.step.totals.items()}
        self.step.totals.clear()
        # A GPU runs behind the host, so there only the whole epoch's time is real.
        mean = (self._now() - times[0]) / (len(times) - 1)
        on_cpu = self.hardware.device.type == "cpu"
        progress.step_ms.append(1000 * (statistics.median(np.diff(times).tolist()) if on_cpu else mean))
        return losses

    def _order(self, generator: np.random.Generator) -> np.ndarray:
        """The windows of one epoch."""
        if self.options.epoch_steps is None:
            return generator.permutation(len(self.train))
        wanted = self.options.epoch_steps * self.windows_per_step
        return generator.choice(len(self.train), wanted, replace=wanted > len(self.train))

    def _finish_epoch(self, number: int, losses: dict[str, float]) -> Epoch:
        loss = losses.pop("loss")
        val = self._validate(number) if math.isfinite(loss) else Validation(math.nan, None, math.nan)
        lr, _ = self.schedule(self.progress.step - 1)
        diagnostics = losses | self.model.diagnostics()
        epoch = Epoch(
            epoch=number,
            train_loss=loss,
            val_mse=val.mse,
            monitored=val.monitored,
            lr=lr,
            diagnostics=diagnostics,
        )
        self.progress.history.append(epoch)
        return epoch

    def _validate(self, epoch: int) -> Validation:
        self.ranks.copy_from_leader(list(self.model.buffers()))  # such as a batch norm's running statistics
        with self.step.average.applied():
            val = self.validate(self.step.graphs)
            if val.badness <= self.progress.best_badness:
                self.progress.best_badness, self.progress.best_epoch = val.badness, epoch
                self.best = copy_of(self._weights())
        return val

    def _weights(self) -> Tensors:
        named = [*self.model.named_parameters(), *self.model.named_buffers()]
        return {name: tensor.detach() for name, tensor in named}

    def _tensors(self) -> dict[str, Tensors]:
        return {"weights": self._weights(), **self.step.optimizer.state, "average": self.step.average.state}

    def _seconds_between_epoch_saves(self) -> float:
        parts = [*self._tensors().values(), self.best]
        return max(1.0, sum(tensor.nbytes for part in parts for tensor in part.values()) / _SAVED_A_SECOND)

    def _now(self) -> float:
        """On a clock that stops while a checkpoint is written."""
        return time.perf_counter() - self.checkpoints.seconds_spent

    def _count_time(self) -> None:
        now = self._now()
        self.progress.seconds, self._clock = self.progress.seconds + now - self._clock, now

    def _state(self) -> dict[str, Any]:
        self._count_time()
        return {
            "progress": msgspec.to_builtins(self.progress),
            "tensors": self._tensors(),
            "best": self.best,
            "totals": self.step.totals,
            "scaler": self.step.scaler.state_dict(),
            "random": self.hardware.random_state(),
        }

    def _restore(self, saved: dict[str, Any]) -> None:
        saved = migrated(saved, self._tensors())
        self.progress = msgspec.convert(saved["progress"], Progress)
        for part, tensors in self._tensors().items():
            overwrite(tensors, saved["tensors"][part])
        self.best = saved["best"]
        self.step.totals = {name: total.to(self.hardware.device) for name, total in saved["totals"].items()}
        if saved["scaler"]:
            self.step.scaler.load_state_dict(saved["scaler"])
        self.hardware.set_random_state(saved["random"])
