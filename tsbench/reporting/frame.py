"""Results as a pandas table, for analysis that the reports do not cover."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from tsbench.store.code import is_outdated
from tsbench.store.records import Result, Runs


def results_frame(runs: Runs) -> pd.DataFrame:
    """One row a finished run, with its settings and scores under dotted names such as `test.mse`."""
    return pd.json_normalize([_fields(folder, result) for folder, result in runs.results.items()])


def _fields(folder: Path, result: Result) -> dict[str, Any]:
    names = ("model", "dataset", "features", "lookback", "horizon", "seed", "recipe")
    sections = {"val": result.val, "test": result.test, "cost": result.cost, "tuned": result.tuned}
    return {
        **{name: getattr(result, name) for name in names},
        **result.settings,
        **{name: asdict(section) for name, section in sections.items() if section},
        "epochs": result.epochs,
        "best_epoch": result.best_epoch,
        "data": {"label": result.data.label, "fingerprint": result.data.fingerprint},
        "pretrained": result.pretrained,
        "outdated": is_outdated(result.code),
        "parent": result.parent,
        "folder": str(folder),
    }
