"""Where a model's error lies, beside a reference forecast on the same windows."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tsbench.attention.contract import recording
from tsbench.core.batch import Batch, Forecast
from tsbench.core.diagnosis import Breakdown, Example
from tsbench.data.prepared import PreparedData
from tsbench.data.windows import Windows
from tsbench.evaluation.intervals import quantiles
from tsbench.evaluation.metrics import Forecasts, Model, evaluate
from tsbench.layers.wavelet import WaveletTransform
from tsbench.models.pipeline import Pipeline
from tsbench.models.spread import Spread

_MAX_SCALES = 5
_ROWS_AT_ONCE = 250_000


@torch.inference_mode()
def break_down(forecasts: Forecasts, windows: Windows) -> Breakdown:
    levels = min(_MAX_SCALES, (windows.horizon - 1).bit_length())
    haar = WaveletTransform.of_forecast(windows.horizon, "haar", levels).to(windows.device)
    by_band, by_window = np.zeros(levels + 1), list[float]()

    def watched(indices: Tensor, batch: Batch) -> Forecast:
        forecast = forecasts(indices, batch)
        if len(by_window) < len(windows):  # the examples come after the pass
            error = (
                windows.scored(forecast.point) - windows.ahead(windows.tensors.truth, indices)[..., positions]
            )
            by_window.extend(error.square().nanmean((1, 2)).tolist())
            weights = windows.standardised_weights(indices)
            error = error.nan_to_num() if weights is None else error.nan_to_num() * weights
            by_band[:] += [band.square().sum().item() for band in haar(error.mT)]
        return forecast

    positions = windows.data.target_positions
    evaluation = evaluate(watched, windows)
    scales = [f"over {2**levels} steps", *(f"{2**j} steps" for j in range(levels, 0, -1))]
    names = windows.data.panel.names_in_block(windows.data.targets)
    return Breakdown(
        mse=evaluation.scores.mse,
        by_window=np.array(by_window),
        by_step=evaluation.arrays["step_mse"],
        by_column=dict(zip(names, evaluation.arrays["channel_mse"], strict=True)),
        # The transform is orthogonal, so these add up to the MSE.
        by_scale=dict(zip(scales, by_band / windows.counts.sum(), strict=True)),
    )


@torch.inference_mode()
def example(
    model: Pipeline, forecasts: Forecasts, reference: Model, windows: Windows, index: int, target: int
) -> Example:
    """`target` is a position among the targets. `model` shows its attention."""
    data, indices = windows.data, torch.tensor([index], device=windows.device)
    batch, truth = windows.gather(indices)
    with recording(model) as layers:
        model(batch)

    def original(values: Tensor) -> np.ndarray:
        return windows.scaler(indices).undo(values.cpu().numpy())[0, :, target]

    def of_column(tensor: Tensor) -> np.ndarray:
        """Where channels were folded into the batch, there is one entry for each."""
        position = data.target_positions[target] if len(tensor) == len(data.channels) else 0
        return tensor[position].float().cpu().numpy()

    series, position = (part.cpu().numpy() for part in windows.locate(indices))
    return Example(
        index=index,
        origin=str(_times(data)(series, windows.origins[position[0]] + windows.gap + np.zeros(1, int))[0]),
        history=original(windows.of_targets(batch.history)),
        truth=original(windows.scored(truth)),
        forecast=original(windows.scored(forecasts(indices, batch).point)),
        reference=original(windows.scored(reference(batch))),
        layers={
            name.removeprefix("model.").replace(".layers", ""): {k: of_column(t) for k, t in found.items()}
            for name, found in layers.items()
        },
    )


def labelled_forecasts(
    forecasts: Forecasts, windows: Windows, spread: Spread | None = None, levels: Sequence[float] = ()
) -> Iterator[pd.DataFrame]:
    """Every forecast in original units, a piece at a time. The truth is the file's own value."""
    data, times = windows.data, _times(windows.data)
    names, columns = pd.Index(data.panel.names_in_block(data.targets)), len(data.targets)
    size = max(1, min(windows.batch_size, _ROWS_AT_ONCE // (windows.horizon * columns)))
    for indices in torch.arange(len(windows), device=windows.device).split(size):
        with torch.inference_mode():
            batch = windows.gather(indices)[0]
            forecast = forecasts(indices, batch)
            values = {"forecast": windows.scored(forecast.point)}
            if spread is not None and levels:
                found = quantiles(spread, windows, batch, forecast, levels)
                values |= {f"q{level:g}": each for level, each in zip(levels, found, strict=True)}
        window, step, column = (axis.ravel() for axis in np.indices(values["forecast"].shape))
        series, positions = (part.cpu().numpy()[window] for part in windows.locate(indices))
        origin = windows.origins.start + positions * windows.origins.step
        in_data = origin + windows.gap + step < data.series.ends[series]
        yield pd.DataFrame(
            {
                "origin": times(series, origin - 1),
                "time": times(series, origin + windows.gap + step),
                "step": step + 1,
                "column": pd.Categorical.from_codes(series * columns + column, names),
                "truth": windows.true_values(indices).ravel(),
                **{name: windows.original(indices, each).ravel() for name, each in values.items()},
            }
        )[in_data]


def _times(data: PreparedData) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """From series and steps to their times. Dates become text once, because formatting them is slow."""
    if data.panel.times is None:
        return data.counts_at
    texts = data.panel.times.astype(str).to_numpy()
    return lambda series, steps: texts.take(steps, mode="clip")
