"""What pretrained models share: loading a checkpoint, fine-tuning it, and forecasting past its horizon."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn

from tsbench.core.batch import Batch, Forecast
from tsbench.errors import UserError
from tsbench.kernels.precision import without_autocast
from tsbench.models.contract import Forecaster, Shape

Finetune = Literal["none", "head", "all"]

_VALUES_AT_ONCE = 2**16  # of history, in one pass through the network


class Pretrained(Forecaster):
    """The quantiles of a pretrained network, with their median as the point forecast.

    The network is shared, never changed, and no part of the state. Fine-tuning trains copies of its
    parameters, which stand in for them in each pass, so a run stores only what it trained.
    """

    mixes_channels = reads_features = differentiable = False
    pretrained = True

    def __init__(
        self,
        shape: Shape,
        network: nn.Module,
        levels: Sequence[float],
        steps: int,
        head: str,
        finetune: Finetune,
    ) -> None:
        """One pass forecasts `levels` for `steps`. The names of the head's parameters start with `head`."""
        super().__init__()
        self.shape, self.levels, self.steps = shape, list(levels), steps
        vars(self)["network"] = network  # not registered as a submodule
        trained = {"none": (), "head": (head,), "all": ("",)}[finetune]  # how their names start
        self.tuned = nn.ParameterDict(
            (name.replace(".", "/"), nn.Parameter(parameter.detach().clone()))
            for name, parameter in network.named_parameters()
            if name.startswith(trained)
        )
        # Quantiles that follow a fed-back median ignore its error, and would be too narrow.
        self.gives_quantiles = shape.horizon <= steps

    def forward(self, batch: Batch) -> Forecast:
        context, future = self.series_of(batch)  # [batch, series, lookback], [batch, series, horizon]
        if batch.padding is not None:
            rows = torch.arange(context.shape[2], device=context.device)
            context = context.masked_fill(rows < batch.padding[:, None, None], torch.nan)
        if not (self.mixes_channels or self.reads_features):
            context, future = context.flatten(0, 1)[:, None], future.flatten(0, 1)[:, None]
        groups = max(1, _VALUES_AT_ONCE // context[0].numel())
        overflows = torch.get_autocast_dtype(context.device.type) == torch.float16  # as T5 does
        with without_autocast(context) if overflows else nullcontext():
            parts = zip(context.detach().split(groups), future.split(groups), strict=True)
            found = torch.cat([self._whole_horizon(*part) for part in parts])
        found = found.reshape(len(batch.history), -1, *found.shape[2:])  # [batch, series, levels, horizon]
        found = found[:, : self.shape.channels].permute(2, 0, 3, 1)  # [levels, batch, horizon, channels]
        quantiles = dict(zip(self.levels, found, strict=True))
        return Forecast(quantiles[0.5], quantiles=quantiles)

    def series_of(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The past and the future of all that the network reads, channels first. NaN is unknown."""
        context = batch.history.mT
        return context, context.new_full((*context.shape[:2], self.shape.horizon), torch.nan)

    def one_pass(self, context: Tensor, future: Tensor) -> Tensor:
        """[groups, series, levels, steps], from [groups, series, rows] and [groups, series, steps].

        The series of a group may inform each other.
        """
        raise NotImplementedError

    def call_network(self, device: torch.device, **inputs: Any) -> Any:
        network: Any = self.network
        if network.device != device:
            with torch.inference_mode(False):  # a later run may train through it
                network.to(device)
        tuned = {name.replace("/", "."): parameter for name, parameter in self.tuned.items()}
        return torch.func.functional_call(network, tuned, kwargs=inputs) if tuned else network(**inputs)

    def _whole_horizon(self, context: Tensor, future: Tensor) -> Tensor:
        """Past the network's own horizon, its median is fed back as history."""
        parts = []
        for known in future.split(self.steps, dim=2):
            parts.append(self.one_pass(context, known).float())
            median = parts[-1][:, :, self.levels.index(0.5)].detach()
            context = torch.cat([context, median.where(known.isnan(), known)], dim=2)
        return torch.cat(parts, dim=3)


def load_network(checkpoint: str, from_folder: Callable[..., nn.Module]) -> nn.Module:
    """Takes a config and safetensors only, so that a checkpoint can bring no code."""
    from huggingface_hub import snapshot_download
    from transformers.utils import logging

    logging.disable_progress_bar()
    folder = Path(checkpoint).expanduser()
    try:
        if not folder.is_dir():
            folder = Path(snapshot_download(checkpoint, allow_patterns=["config.json", "*.safetensors"]))
        network = from_folder(folder, trust_remote_code=False, use_safetensors=True)
    except Exception as error:
        raise UserError(
            f"model.checkpoint={checkpoint} could not be loaded: {str(error).strip().partition(chr(10))[0]} "
            "Give a Hugging Face name or, offline, a folder with its config.json and model.safetensors."
        ) from error
    return network.eval().requires_grad_(False)
