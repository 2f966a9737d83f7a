"""One optimiser step. Nothing here reads a value back from the device."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_

from tsbench.data.windows import Windows
from tsbench.models.contract import Batch
from tsbench.models.pipeline import Pipeline
from tsbench.training.device import Hardware
from tsbench.training.losses import training_loss
from tsbench.training.optimizer import FusedAdam
from tsbench.training.options import TrainerOptions


class TrainingStep:
    def __init__(
        self, model: Pipeline, windows: Windows, options: TrainerOptions, hardware: Hardware
    ) -> None:
        self.model, self.windows, self.options, self.hardware = model, windows, options, hardware
        trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self.parameters = list(trained.values())
        self.lambdas = [p for name, p in trained.items() if name.rpartition(".")[2].startswith("lambda_")]
        self.optimizer: Any = FusedAdam(self.parameters, options)
        self.scaler = torch.amp.GradScaler(hardware.device.type, enabled=hardware.dtype == torch.float16)
        self._losses = TrainingStep.losses  # bound, it would keep the model alive after its run
        if options.execution != "eager":
            torch.compiler.reset()  # a sweep would otherwise reach the recompile limit
            torch._dynamo.config.allow_rnn = True
            mode = "reduce-overhead" if options.execution == "captured" else None
            self._losses = torch.compile(self._losses, mode=mode, dynamic=False)

    def losses(self, batch: Batch, target: Tensor) -> dict[str, Tensor]:
        """The loss to minimise under "loss", beside the model's own terms."""
        with self.hardware.autocast():
            forecast = self.model(batch)
        error = self.windows.error(forecast, target)
        loss, terms = training_loss(error, self.options), self.model.loss_terms(error)
        if terms:
            loss = loss + self.model.declares("loss_weight") * torch.stack(list(terms.values())).sum()
        return {"loss": loss, **terms}

    def __call__(self, indices: Tensor, lr: float, beta1: float, totals: dict[str, Tensor]) -> None:
        """Train on these windows, and add each loss to `totals`."""
        if self.options.execution == "captured":
            torch.compiler.cudagraph_mark_step_begin()
        for part in indices.split(self.options.batch_size):
            losses = self._losses(self, *self.windows.gather(part))
            if len(part) < len(indices):
                losses = {name: loss * (len(part) / len(indices)) for name, loss in losses.items()}
            self.scaler.scale(losses["loss"]).backward()
            for name, loss in losses.items():
                totals[name] = loss.detach() + totals.get(name, 0.0)
        self._clip()
        self.scaler.step(self.optimizer, lr, beta1)
        self.scaler.update()
        self.optimizer.zero_grad()

    def _clip(self) -> None:
        if self.options.clip or self.options.lambda_clip:
            self.scaler.unscale_(self.optimizer)
        if self.options.lambda_clip:
            for parameter in self.lambdas:
                clip_grad_norm_(parameter, self.options.lambda_clip)
        if self.options.clip:
            clip_grad_norm_(self.parameters, self.options.clip)
