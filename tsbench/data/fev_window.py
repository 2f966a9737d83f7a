"""One evaluation window of a fev task as a panel. It holds only what fev hands to a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsbench.core.panel import Panel, Series
from tsbench.core.step import Step


@dataclass(frozen=True)
class FevWindow:
    """The rows up to the cutoff, followed by those of the horizon, in which only known inputs have values."""

    panel: Panel
    known: list[str]  # static attributes too
    left_out: list[str]  # past inputs of text, which no model reads

    @classmethod
    def of(cls, task: Any, window: Any) -> "FevWindow":
        past, future = (part.with_format("arrow")[:] for part in window.get_input_data())
        ids, horizon = tuple(past[task.id_column].to_pylist()), task.horizon
        lengths = past[task.timestamp_column].combine_chunks().value_lengths().to_numpy().astype(int)
        series = Series(ids, lengths.max() - lengths, lengths + horizon)
        is_past = series.steps() < lengths.max()

        def rows_of(name: str) -> pd.Series:
            """Each series' past, then its horizon."""
            if name in task.static_columns:
                return past[name].to_pandas().repeat(series.lengths).reset_index(drop=True)
            tables = (past, future) if name in future.column_names else (past,)
            places = np.flatnonzero(is_past), np.flatnonzero(~is_past)
            parts = [
                table[name].combine_chunks().flatten().to_pandas().set_axis(rows)
                for table, rows in zip(tables, places, strict=False)
            ]
            parts = [part.astype(float) if part.dtype == bool else part for part in parts]
            return pd.concat(parts).reindex(range(len(is_past)))

        known = [*task.known_dynamic_columns, *(task.static_columns if len(ids) > 1 else ())]
        columns = {name: rows_of(name) for name in [*task.past_dynamic_columns, *task.target_columns, *known]}
        texts = [name for name, values in columns.items() if not pd.api.types.is_numeric_dtype(values)]
        left_out = [name for name in texts if name not in known]
        frame = pd.DataFrame({name: values for name, values in columns.items() if name not in left_out})
        categories = {}
        for name in set(texts).intersection(known):
            codes, labels = pd.factorize(frame[name], sort=True)
            frame[name], categories[name] = np.where(codes < 0, np.nan, codes), tuple(map(str, labels))
        frame = _forecastable(frame.astype(float), series, task.target_columns, known, horizon)
        times = _grid(pd.DatetimeIndex(rows_of(task.timestamp_column)), series)
        panel = Panel(
            frame.to_numpy(),
            tuple(frame.columns),
            times,
            Step.infer(times),
            task.task_name,
            series=series if len(ids) > 1 else None,
            categories=categories,
        )
        return cls(panel, known, left_out)


def _forecastable(
    frame: pd.DataFrame, series: Series, targets: list[str], known: list[str], horizon: int
) -> pd.DataFrame:
    """A forecast starts after the last observation and needs its known inputs, so gaps there are filled.

    They take the series' latest value, or zero if it has none. A lone series must have each column in its
    training rows, so a gap in its first row takes the column's first value.
    """
    filled = frame.groupby(np.repeat(np.arange(len(series.ids)), series.lengths)).ffill().fillna(0.0)
    ahead = series.steps() - (series.ends.max() - horizon)  # 0 in the first row after the cutoff
    frame.loc[ahead == -1, targets] = filled.loc[ahead == -1, targets]
    frame.loc[ahead >= 0, known] = filled.loc[ahead >= 0, known]
    if len(series.ids) == 1:
        frame.iloc[0] = frame.bfill().iloc[0].fillna(0.0)
    return frame


def _grid(times: pd.DatetimeIndex, series: Series) -> pd.DatetimeIndex | None:
    """The longest series' times. None if the series end at different times: each then counts its own rows."""
    longest = int(series.lengths.argmax())
    grid = times[series.offsets[longest] : series.offsets[longest + 1]]
    return grid if (grid[series.steps()] == times).all() else None
