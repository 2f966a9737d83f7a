"""A forecast as a table, a CSV file and a picture."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from tsbench.reporting.escapes import escape_formula
from tsbench.reporting.figures import add_legend, label, new_figure, save_picture

Layout = Literal["wide", "long"]
_MAX_PANELS = 8


@dataclass(frozen=True)
class Prediction:
    """A forecast in original units. Values are [steps, names], and so are times that differ by series."""

    names: list[str]
    times: pd.Index | np.ndarray
    point: np.ndarray
    extras: dict[str, np.ndarray]  # bounds, then quantiles, by their suffix: lo90, q0.5
    level: int | None  # per cent
    past_times: pd.Index | np.ndarray
    past: np.ndarray

    def frame(self, layout: Layout = "wide") -> pd.DataFrame:
        return self._long() if layout == "long" else self._wide()

    def _long(self) -> pd.DataFrame:
        steps, count = self.point.shape
        times = self.times
        columns = {
            "series": np.repeat(self.names, steps),
            "time": times[np.tile(np.arange(steps), count)]
            if isinstance(times, pd.Index)
            else times.T.ravel(),
        }
        values = {"value": self.point, **self.extras}
        return pd.DataFrame(columns | {name: each.T.ravel() for name, each in values.items()})

    def _wide(self) -> pd.DataFrame:
        """Time, targets, then bounds and quantiles. A name that a target has taken gets an underscore."""
        taken = set(self.names)

        def unused(name: str) -> str:
            while name in taken:
                name += "_"
            taken.add(name)
            return name

        shared = isinstance(self.times, pd.Index)
        first = (
            unused("time" if shared else "step"),
            self.times if shared else np.arange(1, len(self.point) + 1),
        )
        headings = [unused(f"{name}_{suffix}") for name in self.names for suffix in self.extras]
        extras = (
            [np.stack(list(self.extras.values()), axis=2).reshape(len(self.point), -1)] if headings else []
        )
        frame = pd.DataFrame(np.hstack([self.point, *extras]), columns=[*self.names, *headings])
        frame.insert(0, *first)
        return frame

    def draw(self, path: Path) -> None:
        """One panel for each of the last targets."""
        shown = range(len(self.names))[-_MAX_PANELS:]
        figure, panels = new_figure(len(shown), across=1 if len(shown) < 3 else 2)
        for index, axes in zip(shown, panels, strict=True):
            before, times = (
                t if isinstance(t, pd.Index) else t[:, index] for t in (self.past_times, self.times)
            )
            entries: dict[str, Any] = {
                "observed": axes.plot(before, self.past[:, index], color="0.25", linewidth=1)[0],
                "forecast": axes.plot(times, self.point[:, index], color="C0")[0],
            }
            if self.level:
                low, high = (self.extras[f"{side}{self.level}"][:, index] for side in ("lo", "hi"))
                entries[f"{self.level}% interval"] = axes.fill_between(times, low, high, alpha=0.2)
            if isinstance(times, pd.DatetimeIndex):
                from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

                axes.xaxis.set_major_locator(locator := AutoDateLocator(times.tz))
                axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, times.tz))
            label(axes, self.names[index])
        add_legend(figure, entries.items())
        save_picture(figure, path)


def as_csv(frame: pd.DataFrame, header: bool = True) -> str:
    names = [escape_formula(name) for name in frame.columns]
    if "series" in frame and frame["series"].dtype.kind not in "fiu":
        frame = frame.assign(series=frame["series"].astype("category").cat.rename_categories(escape_formula))
    return frame.to_csv(index=False, header=names if header else False, lineterminator="\n")
