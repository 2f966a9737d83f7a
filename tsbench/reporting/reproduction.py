"""A published table's cells, and our runs beside them."""

import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tsbench.errors import UserError, did_you_mean
from tsbench.reporting.published import CITATIONS, FRAMEWORK_CITATION, framework_scores, published_scores
from tsbench.reporting.score_files import ScoreFiles
from tsbench.reporting.table import Entry, Line, Table
from tsbench.store.code import is_outdated
from tsbench.store.records import Result, Runs, Settings

FRAMEWORK = "nonstationary_framework"
SOURCES = {**CITATIONS, FRAMEWORK: FRAMEWORK_CITATION}
_OUR_NAMES = {"repeat": "naive", "patchtst_64": "patchtst"}
# Tables whose test loaders dropped the last short batch; iTransformer's reprints three such columns.
_DROPPING = {
    "informer2021",
    "autoformer2021",
    "fedformer2022",
    "nonstationary2022",
    "dlinear2023",
    "patchtst2023",
}
_DROPPING_COLUMNS = {("itransformer2024", model) for model in ("fedformer", "autoformer", "nonstationary")}


@dataclass
class Claim:
    """One published pair of errors, and the runs that test it."""

    label: str
    overrides: Settings  # all but the horizon and the seed
    horizons: list[int]  # several if the figure is their average
    mse: float
    mae: float
    dropped_last_batch: bool
    folders: list[list[Path]] = field(default_factory=list)  # for each seed, one for each horizon


def claims_of(table: str, features: str) -> list[Claim]:
    if table not in SOURCES:
        raise UserError(f"There is no published table '{table}'. {did_you_mean(table, SOURCES)}")
    common = {"recipe": "paper", "recipe.table": table, "features": features}
    if table == FRAMEWORK:
        return _framework_claims(common) if features == "M" else []
    return [
        Claim(
            score.model,
            common
            | {"model": _OUR_NAMES.get(score.model, score.model), "dataset": score.dataset}
            | ({"lookback": score.lookback} if score.lookback else {}),
            [score.horizon],
            score.mse,
            score.mae,
            table in _DROPPING or (table, score.model) in _DROPPING_COLUMNS,
        )
        for score in published_scores()
        if (score.table, score.features) == (table, features)
    ]


def _framework_claims(common: Settings) -> list[Claim]:
    claims = []
    for score in framework_scores():
        horizons = [24, 36, 48, 60] if score.dataset == "ili" else [96, 192, 336, 720]
        task = common | {"model": score.model, "dataset": score.dataset, "lookback": score.lookback}
        base = task | {"recipe.table": "nonstationary2022"}
        framed = task | {"norm": "instance", "attention.destationary": True}
        if score.model == "transformer":
            framed = base | {"model": "nonstationary"}
        claims += [
            Claim(score.model, base, horizons, score.base_mse, score.base_mae, True),
            Claim(
                f"{score.model} + framework", framed, horizons, score.framework_mse, score.framework_mae, True
            ),
        ]
    return claims


def comparison(table: str, claims: list[Claim], runs: Runs, tolerance: float, departures: Settings) -> Table:
    files, gaps, body, rules = ScoreFiles(), defaultdict[str, list[float]](list), list[Line](), set[int]()
    for previous, claim in zip([None, *claims], claims, strict=False):
        if previous and (previous.label, previous.overrides["dataset"]) != (
            claim.label,
            claim.overrides["dataset"],
        ):
            rules.add(len(body))
        horizon = str(claim.horizons[0]) if len(claim.horizons) == 1 else "mean"
        line: list[Entry | str] = [claim.overrides["dataset"], claim.label, horizon, f"{claim.mse:.3f}"]
        seeds = [
            {folder: runs.results[folder] for folder in folders}
            for folders in claim.folders
            if all(folder in runs.results for folder in folders)
        ]
        if not seeds:
            body.append(
                [*line, "", "", "failed" if claim.folders else "published only", "", f"{claim.mae:.3f}"]
            )
            continue
        mses, maes = (
            [statistics.mean(getattr(r.test, m) for r in seed.values()) for seed in seeds]
            for m in ("mse", "mae")
        )
        gap = 100 * (statistics.mean(mses) / claim.mse - 1)
        gaps[claim.label].append(gap)
        verdict = "matches" if abs(gap) <= tolerance else "better" if gap < 0 else "worse"
        line += [_spread(mses), f"{gap:+.1f}%", verdict]
        line.append(_under_their_rule(seeds, files) if claim.dropped_last_batch else "")
        body.append([*line, f"{claim.mae:.3f}", _spread(maes), f"{len(seeds)}"])
    header: list[Line] = [
        [Entry(span=3), Entry("MSE", span=5), Entry("MAE", span=2), ""],
        [
            "dataset",
            "model",
            "horizon",
            "published",
            "ours",
            "gap",
            "verdict",
            "their rule",
            "published",
            "ours",
            "seeds",
        ],
    ]
    notes = [f'Ours: every test window, mean ± std over seeds. "Matches": a gap within {tolerance:g}%.']
    notes.append("Their rule: our MSE without the last short batch of test windows, if the paper dropped it.")
    if gaps:
        notes.append(
            "Mean gap: " + ", ".join(f"{m} {statistics.mean(g):+.1f}%" for m, g in gaps.items()) + "."
        )
    if departures:
        notes.append(
            "Not the official settings: " + ", ".join(f"{k}={v}" for k, v in departures.items()) + "."
        )
    if outdated := sum(is_outdated(result.code) for result in runs.results.values()):
        notes.append(f"{outdated} of the runs were made by older model code; repeat them with rerun=true.")
    return Table(f"{table}: {SOURCES[table]}", header, body, [*notes, *files.damaged.values()], 3, rules)


def _spread(values: list[float]) -> Entry:
    return Entry(
        f"{statistics.mean(values):.3f}", f"±{statistics.stdev(values):.3f}" if len(values) > 1 else ""
    )


def _under_their_rule(seeds: list[dict[Path, Result]], files: ScoreFiles) -> str:
    means = []
    for folder, result in (item for seed in seeds for item in seed.items()):
        windows, batch = result.test.windows if result.test else 0, result.settings["trainer.batch_size"]
        if windows < batch or not (losses := files.read(folder, {"test_window_mse": (windows,)})):
            return ""
        means.append(losses[0][: windows - windows % batch].mean())
    return f"{np.mean(means):.3f}"
