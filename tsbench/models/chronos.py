"""Chronos-Bolt and Chronos-2 (Ansari et al., 2024 and 2025)."""

import functools
import math
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from tsbench.core.batch import Batch
from tsbench.errors import import_extra
from tsbench.models.contract import Shape
from tsbench.models.pretrained import Finetune, Pretrained, load_network


class Chronos(Pretrained):
    """With `joint`, Chronos-2 reads a window's channels and known inputs together. Bolt never does."""

    def __init__(self, shape: Shape, *, checkpoint: str, joint: bool, finetune: Finetune) -> None:
        network = _load(checkpoint)
        config = network.chronos_config
        is_bolt = hasattr(config, "prediction_length")
        steps = config.prediction_length if is_bolt else config.max_output_patches * config.output_patch_size
        super().__init__(shape, network, config.quantiles, steps, "output_patch_embedding", finetune)
        self.patch = None if is_bolt else config.output_patch_size
        self.mixes_channels = self.reads_features = joint and not is_bolt

    def series_of(self, batch: Batch) -> tuple[Tensor, Tensor]:
        context, future = super().series_of(batch)
        if not self.reads_features:
            return context, future
        known = slice(self.shape.features - self.shape.known, None)  # the calendar comes before them
        context = torch.cat([context, batch.past_features.mT[:, known]], dim=1)
        return context, torch.cat([future, batch.future_features.mT[:, known]], dim=1)

    def one_pass(self, context: Tensor, future: Tensor) -> Tensor:
        (groups, series, steps), device = future.shape, context.device
        if self.patch is None:
            return self.call_network(device, context=context[:, 0]).quantile_preds[:, None, :, :steps]
        # The network scales each input by its own past, so one that has not varied there is left out.
        is_read = ((context != context[..., -1:]) & ~context.isnan()).any(dim=2)  # [groups, series]
        is_read[:, : self.shape.channels] = True
        output = self.call_network(
            device,
            context=context[is_read],
            future_covariates=future[is_read],
            group_ids=is_read.nonzero()[:, 0],
            num_output_patches=math.ceil(steps / self.patch),
        )
        quantiles = context.new_zeros(groups, series, len(self.levels), steps)
        quantiles[is_read] = output.quantile_preds[..., :steps].float()
        return quantiles


@functools.lru_cache(maxsize=1)
def _load(checkpoint: str) -> Any:
    chronos = import_extra("chronos", "chronos")

    def from_folder(folder: Path, **options: bool) -> Any:
        pipeline = chronos.BaseChronosPipeline.from_pretrained(folder, **options)
        if not isinstance(pipeline, chronos.ChronosBoltPipeline | chronos.Chronos2Pipeline):
            raise ValueError("It is neither Chronos-Bolt nor Chronos-2.")
        return pipeline.inner_model

    return load_network(checkpoint, from_folder)
