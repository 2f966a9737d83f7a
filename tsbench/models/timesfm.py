"""TimesFM 2.5 (Das et al., 2024), one channel at a time."""

import functools
import math
from pathlib import Path
from typing import Any

from torch import Tensor

from tsbench.errors import import_extra
from tsbench.models.contract import Shape
from tsbench.models.pretrained import Finetune, Pretrained, load_network


class TimesFM(Pretrained):
    """A TimesFM 2.5 checkpoint in the format of `transformers`."""

    def __init__(self, shape: Shape, *, checkpoint: str, finetune: Finetune) -> None:
        network = _load(checkpoint)
        config = network.config
        super().__init__(
            shape, network, config.quantiles, config.horizon_length, "output_projection", finetune
        )
        self.patch, self.longest = config.patch_length, config.context_length

    def one_pass(self, context: Tensor, future: Tensor) -> Tensor:
        series = [values[~values.isnan()] for values in context[:, 0]]  # the network does its own padding
        patches = math.ceil(max(map(len, series)) / self.patch)
        output = self.call_network(
            context.device,
            past_values=series,
            forecast_context_len=min(patches * self.patch, self.longest),
            truncate_negative=False,  # zero is the mean here; the pipeline knows the real floor
        )
        quantiles = output.full_predictions[..., 1:]  # [groups, steps, levels], without the mean
        return quantiles.mT[:, None, :, : future.shape[2]]


@functools.lru_cache(maxsize=1)
def _load(checkpoint: str) -> Any:
    transformers = import_extra("transformers", "timesfm")

    def from_folder(folder: Path, **options: bool) -> Any:
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if config.model_type != "timesfm2_5":  # any other would load too, with random weights
            raise ValueError("It is not TimesFM 2.5 in the format of transformers.")
        return transformers.TimesFm2_5ModelForPrediction.from_pretrained(folder, **options)

    return load_network(checkpoint, from_folder)
