"""Records made by hand, so that every expected number can be worked out on paper."""

from pathlib import Path

import numpy as np

from tsbench.store import records
from tsbench.store.records import Cost, DataSummary, Epoch, Failure, OriginalUnits, Result, Runs, Scores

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
    }
    return DataSummary(**usual | changes)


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


def _cell(model, changes):
    """Keywords are fields of the record; `variant` and `settings` add to its flat settings."""
    task = {"dataset": "etth1", "lookback": 96, "horizon": 96, "seed": 0, "features": "M", "recipe": "none"}
    cell = {"model": model, **task, "variant": {}, "data": data()} | changes
    named = {name: cell[name] for name in ("model", *task)}
    cell["settings"] = named | {"trainer.lr": 1e-4} | cell["variant"] | changes.get("settings", {})
    return cell


def result(model="informer", mse=0.5, windows=2000, **changes):
    usual = {
        "epochs": 3,
        "best_epoch": 2,
        "val": scores(mse + 0.1, windows),
        "test": scores(mse, windows),
        "cost": Cost(parameters=12_300, train_seconds=42.0, step_ms=7.0, peak_memory_mb=250.0),
        "history": [Epoch(epoch=n, train_loss=mse / n, val_mse=mse + 0.2 / n, lr=1e-4) for n in (1, 2, 3)],
    }
    return Result(**usual | _cell(model, changes))


def failure(model="informer", error="The loss became NaN in epoch 2.", **changes):
    return Failure(error=error, **_cell(model, changes))


def runs_of(*made):
    runs = Runs()
    for index, record in enumerate(made):
        (runs.results if isinstance(record, Result) else runs.failures)[Path(f"run{index}")] = record
    return runs


def save(folder, record, window_losses=None):
    records.write_record(folder, record)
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
        np.savez(folder / records.SCORES, **arrays)
    return folder
