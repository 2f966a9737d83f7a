"""Results as a pandas table, for analysis that the reports do not cover."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from tsbench.core.result import Result, Runs
from tsbench.reporting.versions import Versions


def results_frame(runs: Runs) -> pd.DataFrame:
    """One row a finished run, with its settings and scores under dotted names such as `test.mse`."""
    versions = Versions(runs.results.values())
    return pd.json_normalize([_fields(folder, result, versions) for folder, result in runs.results.items()])


def _fields(folder: Path, result: Result, versions: Versions) -> dict[str, Any]:
    names = ("model", "dataset", "features", "lookback", "horizon", "seed", "recipe")
    sections = {"val": result.val, "test": result.test, "cost": result.cost, "tuned": result.tuned}
    return {
        **{name: result.settings[name] for name in names},
        **result.settings,
        "model": result.model,
        "lookback": result.lookback,
        **{name: _values(asdict(section)) for name, section in sections.items() if section},
        "epochs": result.epochs,
        "best_epoch": result.best_epoch,
        "data": {"label": result.task.label, "fingerprint": result.task.fingerprint},
        "pretrained": result.pretrained,
        "outdated": result.outdated,
        "version": result.version,
        "superseded": versions.of(result).is_older,
        "tags": result.tags,
        "parent": result.parent,
        "trained_on": result.trained_on or None,
        "folder": str(folder),
    }


def _values(section: dict[str, Any]) -> dict[str, Any]:
    """The user's metrics stand beside the built-in ones, as `test.my_metric`."""
    return {name: score["value"] for name, score in section.pop("own", {}).items()} | section
