"""Records made by hand, so that every expected number can be worked out on paper."""

from pathlib import Path

import msgspec
import numpy as np
from tsbench.conf import BUILT_IN, read_yaml

from tsbench.core.result import SCORES, Cost, Epoch, Failure, OriginalUnits, Result, Runs, Scores
from tsbench.core.task import Task
from tsbench.data.options import Backtest
from tsbench.data.splits import Splits
from tsbench.reporting.options import Options
from tsbench.reporting.published_file import find_table
from tsbench.reporting.report import results_of, tables_of
from tsbench.reporting.tasks import benchmark
from tsbench.runs.records import write_record

ETT_COLUMNS = ["HUFL", "HULL", "MUFL", "MULL", "LUFL", "LULL", "OT"]
NAIVE_MSE, SEASONAL_MSE = 1.3, 0.7


def data(**changes):
    usual = {
        "label": "etth1",
        "fingerprint": "aaaaaaaaaaaa",
        "columns": ETT_COLUMNS,
        "targets": ETT_COLUMNS,
        "borders": [8640, 11520, 14400],
        "step": "1h",
        "period": 24,
        "past_inputs": [],
        "known": [],
        **dict.fromkeys(("zone", "holidays", "scale"), ""),
    }
    return usual | changes


def scores(mse, windows=2000):
    return Scores(
        mse=mse,
        mae=mse / 2,
        rmse=mse**0.5,
        windows=windows,
        original=OriginalUnits(mse=mse * 100, mae=mse * 5, rmse=10 * mse**0.5, mape=None, mase=mse * 2),
        naive_mse=NAIVE_MSE,
        seasonal_naive_mse=SEASONAL_MSE,
    )


def _spec(model, changes):
    """Keywords are fields of the record; `variant` and `settings` add to its flat settings."""
    named = {"dataset": "etth1", "lookback": 96, "horizon": 96, "seed": 0, "features": "M", "recipe": "none"}
    spec = {"model": model, **named, "variant": {}, "data": data(), "started": 1.0} | changes
    named = {name: spec.pop(name) for name in ("model", *named)}
    settings = named | {"trainer.lr": 1e-4} | spec["variant"] | changes.get("settings", {})
    about = {
        key: tuple(value) if isinstance(value, list) else value for key, value in spec.pop("data").items()
    }
    about |= {name: named[name] for name in ("dataset", "lookback", "horizon", "features")}
    if about["fingerprint"] == data()["fingerprint"]:  # the benchmark as published
        about["fingerprint"] = benchmark(about["dataset"]).get("_fingerprint_", about["fingerprint"])
    folds = Splits(about["borders"], Backtest()).folds(named["lookback"], named["horizon"])
    return {"chosen": list(settings)} | spec | {"settings": settings, "task": Task(**about, folds=folds)}


def result(model="informer", mse=0.5, windows=2000, **changes):
    usual = {
        "epochs": 3,
        "best_epoch": 2,
        "val": scores(mse + 0.1, windows),
        "test": scores(mse, windows),
        "cost": Cost(parameters=12_300, train_seconds=42.0, step_ms=7.0, peak_memory_mb=250.0),
        "history": [Epoch(epoch=n, train_loss=mse / n, val_mse=mse + 0.2 / n, lr=1e-4) for n in (1, 2, 3)],
    }
    return Result(**usual | _spec(model, changes))


def failure(model="informer", error="The loss became NaN in epoch 2.", **changes):
    return Failure(error=error, **_spec(model, changes))


def runs_of(*made):
    runs = Runs()
    for index, record in enumerate(made):
        (runs.results if isinstance(record, Result) else runs.failures)[Path(f"run{index}")] = record
    return runs


def options_of(**changes):
    return msgspec.convert(read_yaml(BUILT_IN / "report.yaml") | changes, Options)


def results_from(*made, **changes):
    runs, options = runs_of(*made), options_of(**changes)
    return results_of(runs, runs, options, options.published and find_table(options.published, "auto"))


def tables(*made, **changes):
    results = results_from(*made, **{"metrics": ["mse"]} | changes)
    return [table for heading, own in results.tables() for table in tables_of(heading, own)]


def lines(table):
    """With bold as *text* and underlining as _text_."""

    def text(entry):
        mark = {1: "*", 2: "_"}.get(entry.rank, "")
        return f"{mark}{entry.text}{mark}{entry.suffix}"

    return [[text(entry) for entry in line] for line in table.lines()]


def save(folder, record, window_losses=None):
    write_record(folder, record)
    if isinstance(record, Result):
        arrays = {}
        for split in ("val", "test"):
            if scored := getattr(record, split):
                losses = np.full(scored.windows, scored.mse) if window_losses is None else window_losses
                wave = np.sin(np.arange(record.lookback + record.horizon) / 4) + np.arange(3)[:, None]
                arrays |= {
                    f"{split}_window_mse": losses,
                    f"{split}_window_mae": np.sqrt(losses),
                    f"{split}_example_history": wave[:, : record.lookback],
                    f"{split}_example_truth": wave[:, record.lookback :],
                    f"{split}_example_forecast": wave[:, record.lookback :] * (1 - scored.mse),
                }
        np.savez(folder / SCORES, **arrays)
    return folder
