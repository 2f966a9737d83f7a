"""Reports for programs: one record a cell, with unrounded numbers."""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tsbench.reporting.escapes import escape_formula
from tsbench.reporting.footnotes import caveats
from tsbench.reporting.numbers import setting_text
from tsbench.reporting.options import METHOD
from tsbench.reporting.results import BASELINES, COSTS, SEASONAL_NAIVE, Results
from tsbench.reporting.standings import standings


def records(results: Results) -> pd.DataFrame:
    """One line a cell or, with layout=ranks, one a method."""
    if results.options.layout == "ranks":
        frames = [standings(own).drop(columns=["inputs", "record"]) for _, own in results.tables()]
    else:
        frames = [_cells(own) for _, own in results.tables()]
    return pd.concat(frames, ignore_index=True)


def as_json(results: Results, damaged: Sequence[str]) -> str:
    notes = {heading: caveats(heading, own) for heading, own in results.tables()}
    content = {"cells": _plain(records(results)).to_dict("records"), "notes": notes, "damaged": list(damaged)}
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"


def as_csv(results: Results) -> str:
    def text(value: object) -> str:
        written = "; ".join(value) if isinstance(value, list) else setting_text(value)
        return "" if value is None else escape_formula(written)

    texts = _plain(records(results)).map(text).rename(columns=escape_formula)
    return texts.to_csv(index=False, lineterminator="\n")


def _plain(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(object).where(frame.notna() & ~frame.isin([np.inf, -np.inf]), None)


def _cells(results: Results) -> pd.DataFrame:
    layout, cells = results.layout, results.shown_cells()
    cells = cells[(cells["status"] != "reference") & (layout.across_datasets | ~cells["average"])]
    frame = cells[["table"]].copy()
    for side, levels in (("row", layout.rows), ("column", layout.columns)):
        frame[side] = [", ".join(filter(None, line)) for line in cells[layout.shown(levels)].to_numpy()]
    frame = frame.assign(status=cells["status"].astype(str), split=results.split)

    def of(column: str, name: str) -> pd.Series:
        return cells[column].astype(object).map(lambda value: getattr(value, name), na_action="ignore")

    frame["dataset"], frame["features"] = of("task", "label"), of("task", "features")
    frame["lookback"] = of("task", "lookback")
    frame["horizon"] = of("task", "horizon").mask(cells["average"]).astype("Int64")
    frame["model"] = cells.get("model", of("key", "model")).where(cells["key"].notna())
    pretrained = results.runs["record"].map(lambda run: getattr(run, "pretrained", False))
    frame["pretrained"] = cells[METHOD].map(pretrained.groupby(results.runs[METHOD]).any())
    frame["recipe"] = cells.get("recipe", of("key", "recipe")).where(cells["key"].notna())
    frame["seeds"] = cells["seeds"].fillna(0).where(cells["record"].notna()).astype("Int64")
    for name in (metric.name for metric in results.metrics):
        frame[name], frame[f"{name}_std"] = cells[f"mean:{name}"], cells[f"std:{name}"]
        frame[f"{name}_rank"] = cells[f"rank:{name}"].astype("Int64")
        if results.options.baseline is not None:
            frame[f"{name}_gain"] = cells[f"gain:{name}"]
    extras = [
        *BASELINES.values(),
        *(
            SEASONAL_NAIVE[each.name]
            for each in results.metrics
            if each.name in SEASONAL_NAIVE.keys() - {"mse"}
        ),
        *cells.filter(regex="^m[sa]e_(p|test)$"),
        *(COSTS if results.options.cost else []),
    ]
    frame[extras] = cells[extras].where(cells["status"] == "ok")
    frame["known"] = of("task", "known").map(list).where(cells["record"].notna())
    frame["version"] = of("record", "version")
    frame["outdated"] = cells["outdated"].eq(True).where(cells["record"].notna())
    return frame.join(_of_runs(results, cells))


def _of_runs(results: Results, cells: pd.DataFrame) -> pd.DataFrame:
    """The failures, folders and tags of each cell's own runs."""
    levels, runs, lines = results.layout.levels, results.runs, {}
    by_cell = runs.groupby(runs[levels].apply(tuple, axis=1), sort=False).indices
    columns = runs[["status", "record", "folder"]].to_numpy()
    for index, *place in cells[levels].itertuples():
        if tuple(place) in by_cell:
            own = columns[by_cell[tuple(place)]]
            lines[index] = {
                "failures": [f"seed {run.seed}: {run.error}" for status, run, _ in own if status == "failed"],
                "folders": [str(folder) for status, _, folder in own if status == "ok"],
            }
    return pd.DataFrame.from_dict(lines, "index", columns=["failures", "folders"])
