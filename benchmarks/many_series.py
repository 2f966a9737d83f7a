"""Reading, fitting and forecasting a long file of very many series, and of a tenth of them."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import measure
from benchmarks.tables import show

_SERIES, _SHORTEST, _LONGEST = 30_000, 100, 2000
_AT_ONCE = 1000


def write_panel(path: Path, series: int) -> int:
    """Daily sales that all end on one day. Returns the number of rows."""
    random, rows = np.random.default_rng(0), 0
    dates = pd.date_range("2020-01-01", periods=_LONGEST).strftime("%Y-%m-%d")
    for first in range(0, series, _AT_ONCE):
        lengths = random.integers(_SHORTEST, _LONGEST + 1, _AT_ONCE)
        days = np.concatenate([np.arange(_LONGEST - length, _LONGEST) for length in lengths])
        level = np.repeat(random.lognormal(4, 1, _AT_ONCE), lengths)
        sales = level * (1 + 0.2 * np.sin(days * 2 * np.pi / 7) + 0.1 * random.normal(size=len(days)))
        names = pd.Categorical([f"item{first + i}" for i in range(_AT_ONCE)]).repeat(lengths)
        frame = pd.DataFrame({"unique_id": names, "ds": dates[days], "y": sales.round().astype(int)})
        frame.to_csv(path, mode="a", header=not first, index=False)
        rows += len(frame)
    return rows


def main() -> None:
    table = []
    for series in (_SERIES // 10, _SERIES):
        with tempfile.TemporaryDirectory() as folder:
            file, out = Path(folder, "sales.csv"), Path(folder, "future.csv")
            rows = write_panel(file, series)
            settings = [f"dataset.path={file}", "horizon=14", "layout=long", f"out={out}"]
            found = measure("run.py", "predict", "model=ridge", *settings, f"output_dir={folder}")
            table.append(
                [
                    f"{series:,}",
                    f"{rows:,}",
                    f"{len(pd.read_csv(out)):,}",
                    found.seconds,
                    found.megabytes / 1024,
                ]
            )
    show("`predict model=ridge` from a CSV file", ["series", "rows", "forecast rows", "seconds", "GB"], table)


if __name__ == "__main__":
    main()
