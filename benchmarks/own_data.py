"""`make own-data`: model=auto with its default settings on files with known inputs, and on panels."""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import tsbench
from benchmarks.tables import show
from benchmarks.yardsticks import best_hand_built
from tsbench.core.result import OriginalUnits
from tsbench.runs.load import Run

_DECILES = [round(0.1 * level, 1) for level in range(1, 10)]
_PRICES = ("epf_np", "epf_pjm", "epf_be")
_WEATHER = ["holiday", "workingday", "weather", "temp", "atemp", "hum", "windspeed"]
# The target, the known inputs, the steps in a day, and the zone.
_LOADS = {
    "vic_electricity": ("Demand", ["Temperature", "Holiday"], 48, "Australia/Melbourne"),
    "bike_sharing": ("users", _WEATHER, 24, None),
}
# Horizon and season, then the published MASE of the best statistical model and of Chronos-Bolt (base).
_PANELS = {
    "m4_hourly": (48, 24, 1.030, 0.836),
    "m3_monthly": (18, 12, 0.855, 0.851),
    "tourism_quarterly": (8, 4, 1.597, 1.756),
    "hospital": (12, 12, 0.764, 0.791),
    "car_parts": (12, 12, 1.119, 0.855),
}
_PANEL_SECONDS = 280


@dataclass
class Bench:
    """Where the files are, and how they are scored."""

    folder: Path
    output_dir: str
    earlier: bool  # leaves out the rows that the published figures score, and tests on those before them
    only: list[str]
    overrides: list[str] = field(default_factory=list)

    def read(self, name: str, **options: Any) -> pd.DataFrame:
        return pd.read_csv(self.folder / f"{name}.csv", **options)

    def run(self, data: pd.DataFrame, *overrides: str, **settings: Any) -> tuple[Run, OriginalUnits, float]:
        started = time.perf_counter()
        run = tsbench.run(*overrides, data=data, output_dir=self.output_dir, **settings)
        assert run.result.test is not None
        return run, run.result.test.original, time.perf_counter() - started

    def names(self, among: Any) -> list[str]:
        return [name for name in among if not self.only or name in self.only]


def prices(bench: Bench) -> None:
    rows: list[list[Any]] = []
    for name in bench.names(_PRICES):
        data = bench.read(name).rename(columns=str.strip)
        data = data.iloc[: -20 * 24] if bench.earlier else data
        task = {"horizon": 24, "backtest__origins": 100 if bench.earlier else 20, "dataset__target": "OT"}
        naive = bench.run(data, model="seasonal_naive", **task)[1]
        known = [column for column in data.columns[1:] if column != "OT"]
        _, ours, seconds = bench.run(data, *bench.overrides, dataset__known=known, quantiles=_DECILES, **task)
        rows.append([name, *_digits(naive.mase, ours.mase, ours.sql), seconds])
    if rows:
        means = (statistics.mean(float(row[column]) for row in rows) for column in (1, 2, 3))
        rows.append(["mean", *_digits(*means), ""])
        show("Day-ahead prices", ["", "seasonal naive MASE", "MASE", "SQL", "seconds"], rows)


def loads(bench: Bench) -> None:
    rows = []
    for name in bench.names(_LOADS):
        target, known, day, zone = _LOADS[name]
        data = bench.read(name, index_col=0, parse_dates=True)[[target, *known]]
        data = data.tz_convert(zone) if zone else data
        data = data.iloc[: -60 * day] if bench.earlier else data
        task = {"horizon": day, "backtest__origins": 60, "dataset__target": target, "dataset__known": known}
        run, ours, seconds = bench.run(data, *bench.overrides, quantiles=[0.05, 0.95], **task)
        yardsticks = best_hand_built(data, target, day, origins=60)
        with tempfile.TemporaryDirectory() as folder:
            tsbench.inspect(run=run, data=data, forecasts=f"{folder}/forecasts.csv")
            found = pd.read_csv(f"{folder}/forecasts.csv")
        is_covered = found["truth"].between(found["q0.05"], found["q0.95"])
        quarters = is_covered.groupby(found["time"].str[11:13].astype(int) // 6).mean()
        coverage = [f"{ours.coverage:.1f}%", " ".join(f"{each:.0%}" for each in quarters)]
        rows.append(
            [name, *yardsticks, ours.mae, f"{ours.mae / min(yardsticks) - 1:+.1%}", *coverage, seconds]
        )
    header = ["", "regression MAE", "LightGBM MAE", "MAE", "change", "90% intervals", "by quarter of the day"]
    if rows:
        show("Load with known inputs, 60 daily origins", [*header, "seconds"], rows)


def panels(bench: Bench) -> None:
    rows, ratios = [], []
    for name in bench.names(_PANELS):
        horizon, season, statistical, chronos = _PANELS[name]
        data = _panel(bench, name, horizon)
        task = {"horizon": horizon, "backtest__origins": 1, "dataset__season": season}
        naive = bench.run(data, model="seasonal_naive", **task)[1]
        _, ours, seconds = bench.run(
            data, *bench.overrides, quantiles=[0.5], model__seconds=_PANEL_SECONDS, **task
        )
        assert ours.median_mase and ours.bias is not None and ours.wape
        ratios.append(ours.median_mase / chronos)
        bias = ours.bias / ours.mae * ours.wape / 100
        rows.append(
            [name, *_digits(naive.mase, statistical, chronos, ours.median_mase), f"{bias:+.1%}", seconds]
        )
    if rows:
        header = [
            "",
            "seasonal naive",
            "best statistical",
            "Chronos-Bolt",
            "ours",
            "bias in total",
            "seconds",
        ]
        show("Panels, MASE of the median", header, rows)
        print(f"Geometric mean over Chronos-Bolt: {statistics.geometric_mean(ratios):.3f}")


def promotions(bench: Bench) -> None:
    if not bench.names(["orange_juice"]):
        return
    data, rows = bench.read("orange_juice"), []
    data = data[data["date"] < sorted(set(data["date"]))[-8]] if bench.earlier else data
    task = {"horizon": 4, "backtest__origins": 2, "dataset__target": "units"}
    for known in ([], ["price", "deal", "feature"]):
        _, ours, seconds = bench.run(
            data[["id", "date", "units", *known]], *bench.overrides, dataset__known=known, **task
        )
        rows.append([", ".join(known) or "none", *_digits(ours.mase), ours.wape, seconds])
    show("Orange juice, the last 8 weeks", ["known inputs", "MASE", "WAPE %", "seconds"], rows)


def _panel(bench: Bench, name: str, horizon: int) -> pd.DataFrame:
    """With the held-out end as its last rows."""
    if (bench.folder / f"{name}.csv").exists():
        data = bench.read(name)
        return data.iloc[:-horizon] if bench.earlier else data
    parts = [bench.read(f"{name}_{part}", index_col=0) for part in ("train", "test")[: 2 - bench.earlier]]
    values = {key: np.concatenate([part.loc[key].dropna() for part in parts]) for key in parts[0].index}
    frames = [pd.DataFrame({"unique_id": key, "ds": np.arange(len(y)), "y": y}) for key, y in values.items()]
    return pd.concat(frames, ignore_index=True)


def _digits(*values: float | None) -> list[str]:
    return [f"{value:.4f}" for value in values]


_PARTS: list[Callable[[Bench], None]] = [prices, loads, panels, promotions]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.own_data", description=__doc__)
    parser.add_argument("--earlier", action="store_true", help="for development: test on earlier origins")
    parser.add_argument(
        "--only", nargs="+", default=[], choices=[*_PRICES, *_LOADS, *_PANELS, "orange_juice"]
    )
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="settings of model=auto")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as output_dir:
        folder = Path(os.environ.get("TSBENCH_DATA", "data"))
        for part in _PARTS:
            part(Bench(folder, output_dir, options.earlier, options.only, options.set))


if __name__ == "__main__":
    main()
