"""One optimiser step. Nothing here reads a value back from the device."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.nn.utils import clip_grad_norm_

from tsbench.core.batch import Batch
from tsbench.data.windows import Windows
from tsbench.evaluation.sums import pinball_loss
from tsbench.models.pipeline import Pipeline
from tsbench.training.device import Hardware
from tsbench.training.graphs import Graphs, recorder_for
from tsbench.training.losses import Loss, training_loss
from tsbench.training.optimizer import FusedAdam, WeightAverage
from tsbench.training.options import TrainerOptions
from tsbench.training.ranks import Ranks

Losses = dict[str, Tensor]  # the loss to minimise under "loss", beside the model's own terms


class Objective(nn.Module):
    """A model with its loss, as the one module that the compiler and DistributedDataParallel wrap."""

    def __init__(
        self, model: Pipeline, loss: Loss, windows: Windows, options: TrainerOptions, hardware: Hardware
    ) -> None:
        super().__init__()
        self.model, self.loss, self.windows, self.options = model, loss, windows, options
        self.hardware = hardware

    def forward(self, batch: Batch, target: Tensor) -> Losses:
        with self.hardware.autocast():
            forecast = self.model.forecast(batch)
        point, truth = self.windows.compared(forecast.point, target)  # each [batch, horizon, targets]
        if forecast.quantiles:
            loss = self._pinball(forecast.quantiles, target)
        elif spread := self.model.spread:
            levels = sorted({0.5, *spread.levels})  # the median is the point forecast
            loss = self._pinball(
                dict(zip(levels, spread(batch, forecast.point, levels), strict=True)), target
            )
        else:
            loss = training_loss(self.loss, point, truth, self.options)
        terms = {**forecast.loss_terms, **self.model.loss_terms(point, truth)}
        if terms:
            loss = loss + self.model.declares("loss_weight") * torch.stack(list(terms.values())).sum()
        return {"loss": loss, **terms}

    def _pinball(self, quantiles: Mapping[float, Tensor], target: Tensor) -> Tensor:
        """Twice its mean over the levels."""
        pairs = [self.windows.compared(each, target) for each in quantiles.values()]
        return 2 * pinball_loss(torch.stack([each for each, _ in pairs]), pairs[0][1], list(quantiles)).mean()


class TrainingStep:
    """Gathers windows, computes and clips their gradient, and updates the weights and their average."""

    def __init__(
        self,
        model: Pipeline,
        loss: Loss,
        windows: Windows,
        options: TrainerOptions,
        hardware: Hardware,
        ranks: Ranks | None = None,
    ) -> None:
        self.model, self.windows, self.options, self.hardware = model, windows, options, hardware
        self.ranks = ranks = ranks or Ranks()
        self.parameters = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self.lambdas = model.lambdas()
        self.totals: Losses = {}  # summed on the device over the steps so far
        self.optimizer: Any = FusedAdam(self.parameters, options)
        self.average = WeightAverage(self.parameters, options.ema)
        self.scaler = torch.amp.GradScaler(hardware.device.type, enabled=hardware.dtype == torch.float16)
        recorder = recorder_for(hardware.device)
        # A graph would freeze a Python number, so where there can be one the rates live on the device.
        self._rates = None if recorder is None else torch.zeros(2, device=hardware.device).unbind()
        self.graphs = Graphs(model, recorder if options.execution == "captured" else None)
        if options.execution == "captured" and recorder is None:
            self.graphs.give_up(f"the device is {hardware.device.type}")
        elif options.execution == "captured" and ranks.count > 1:
            self.graphs.give_up("several processes share each step")
        self.losses: Callable[[Batch, Tensor], Losses] = Objective(model, loss, windows, options, hardware)
        self._without_exchange: Callable[[], Any] = nullcontext
        if ranks.count > 1:
            parallel = DistributedDataParallel(
                self.losses,
                process_group=ranks.group,
                forward_sync_buffers=False,
                find_unused_parameters=True,
            )
            self.losses, self._without_exchange = parallel, parallel.no_sync
        if options.execution == "compiled":
            torch.compiler.reset()  # a sweep would otherwise reach the recompile limit
            self.losses = torch.compile(self.losses, dynamic=False)

    def __call__(self, indices: Tensor, step: int, lr: float, beta1: float) -> None:
        """Train on these windows. `step` counts from 1."""
        self._set_rates(lr, beta1, self.average.share_at(step))
        with self.hardware.tensor_cores():
            if self.options.schedule == "one_cycle":  # it moves β₁, which fused Adam takes as a number only
                losses, gradients = self.graphs(self._gradients, indices)
                self._apply(gradients)
            else:
                losses = self.graphs(self._whole_step, indices)
        for name, loss in losses.items():
            self.totals[name] = loss + self.totals.get(name, 0.0)

    def forward_backward(self, indices: Tensor) -> Losses:
        """Accumulate the gradient of the mean loss over these windows, a batch at a time."""
        sums: Losses = {}
        batches = indices.split(self.options.batch_size)
        for batch in batches:
            # A batch norm needs two windows, so each process takes the whole of a very short batch.
            is_divided = len(batch) >= 2 * self.ranks.count
            own = batch[self.ranks.share] if is_divided else batch
            weight = len(own) / len(indices)
            if is_divided:  # the exchange averages the processes' gradients, where shares must add up
                weight *= self.ranks.count
            with nullcontext() if batch is batches[-1] else self._without_exchange():
                losses = self.losses(*self.windows.gather(own))
                if weight != 1:
                    losses = {name: loss * weight for name, loss in losses.items()}
                self.scaler.scale(losses["loss"]).backward()
            for name, loss in losses.items():
                sums[name] = loss.detach() + sums[name] if name in sums else loss.detach()
        if self.ranks.count > 1:
            means = self.ranks.sum(torch.stack(list(sums.values()))) / self.ranks.count
            return dict(zip(sums, means, strict=True))
        return sums

    def clip_gradients(self) -> None:
        if self.options.clip or self.options.lambda_clip:
            self.scaler.unscale_(self.optimizer)
        if self.options.lambda_clip:
            for parameter in self.lambdas:
                clip_grad_norm_(parameter, self.options.lambda_clip)
        if self.options.clip:
            clip_grad_norm_(self.optimizer.parameters, self.options.clip)

    def update_weights(self) -> None:
        self.scaler.step(self.optimizer, self.lr, self.beta1)
        self.scaler.update()
        self.optimizer.zero_grad()
        self.average.update(self.share)

    def _whole_step(self, indices: Tensor) -> Losses:
        losses = self.forward_backward(indices)
        self.clip_gradients()
        self.update_weights()
        return losses

    def _gradients(self, indices: Tensor) -> tuple[Losses, list[Tensor | None]]:
        return self.forward_backward(indices), [parameter.grad for parameter in self.parameters.values()]

    def _apply(self, gradients: list[Tensor | None]) -> None:
        for parameter, gradient in zip(self.parameters.values(), gradients, strict=True):
            parameter.grad = gradient  # a replay sets no attribute
        self.clip_gradients()
        self.update_weights()

    def _set_rates(self, lr: float, beta1: float, share: float) -> None:
        self.beta1 = beta1
        self.lr: float | Tensor = lr if self._rates is None else self._rates[0].fill_(lr)
        self.share: float | Tensor = share if self._rates is None else self._rates[1].fill_(share)
