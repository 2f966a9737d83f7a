"""A forecast as a CSV file and as a picture."""

from pathlib import Path
from typing import Any

import pandas as pd

from tsbench.reporting.figures import add_legend, label, new_figure, save_picture
from tsbench.reporting.render import escape_formula

_MAX_PANELS = 8


def as_csv(frame: pd.DataFrame, header: bool = True) -> str:
    names = [escape_formula(name) for name in frame.columns]
    return frame.to_csv(index=False, header=names if header else False, lineterminator="\n")


def draw_forecast(past: pd.DataFrame, future: pd.DataFrame, level: int | None, path: Path) -> None:
    """One panel for each of the last targets."""
    names = list(past.columns[-_MAX_PANELS:])
    figure, panels = new_figure(len(names), across=1 if len(names) < 3 else 2, panel_width=8)
    times = future.iloc[:, 0]
    for name, axes in zip(names, panels, strict=True):
        values = future.iloc[:, 1 + list(past.columns).index(name)]
        entries: dict[str, Any] = {
            "observed": axes.plot(past.index, past[name], color="0.25", linewidth=1)[0],
            "forecast": axes.plot(times, values, color="C0")[0],
        }
        if level:
            band = axes.fill_between(
                times, future[f"{name}_lo{level}"], future[f"{name}_hi{level}"], alpha=0.2
            )
            entries[f"{level}% interval"] = band
        if isinstance(past.index, pd.DatetimeIndex):
            from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

            axes.xaxis.set_major_locator(locator := AutoDateLocator(past.index.tz))
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, past.index.tz))
        label(axes, name)
    add_legend(figure, entries.items())
    save_picture(figure, path)
