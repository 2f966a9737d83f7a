"""From runs to cells: means over seeds, the gaps, averages over horizons, ranks and gains."""

from collections.abc import Sequence

import pandas as pd

from tsbench.core.metrics import Metric
from tsbench.errors import UserError, did_you_mean
from tsbench.reporting.options import METHOD, Layout
from tsbench.reporting.results import AVERAGE, COSTS, NAIVE_ERRORS


def cells_of(runs: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """A cell for every place in which a run could stand: each row with each column, on a task that exists."""
    keys, means = ["table", *layout.levels], _means(runs)
    scored = runs[runs["status"] == "ok"].groupby(keys, sort=False)
    parts = [
        runs.groupby(keys, sort=False)[["status", "task", "inputs", "record"]].first(),
        scored.agg(seeds=("folder", "size"), folders=("folder", list), outdated=("outdated", "any")),
        scored[[*means, *COSTS, *NAIVE_ERRORS]].mean(skipna=False),
        scored[means].std(skipna=False).rename(columns=_as_spread),
    ]

    def seen(levels: list[str], *more: str) -> pd.DataFrame:
        return runs[["table", *levels, *more]].drop_duplicates(["table", *levels])

    places = seen(layout.rows).merge(seen(layout.columns))
    places = places.merge(seen(layout.task_levels, "task")).merge(seen([METHOD], "key", "position"))
    cells = places.merge(pd.concat(parts, axis=1).reset_index(), "left", keys, suffixes=("_here", ""))
    cells["task"] = cells["task"].fillna(cells.pop("task_here"))
    return cells.fillna({"status": "missing"}).assign(average=False)


def with_averages(cells: pd.DataFrame, runs: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """Over horizons only: anything else is another problem or method. An average needs every horizon."""
    if "horizon" not in layout.levels:
        return cells
    keys, means = [key for key in ("table", *layout.levels) if key != "horizon"], _means(runs)
    problem = [key for key in keys if key not in layout.method_levels]
    horizons = cells.groupby(problem)["horizon"].transform("nunique")
    groups = cells.assign(horizons=horizons, outdated=cells["outdated"].eq(True)).groupby(keys, sort=False)
    averages = groups[["task", "inputs", "record", "key", "position", "horizons"]].first()
    averages = averages.assign(seeds=groups["seeds"].min(), outdated=groups["outdated"].any())
    numbers = groups[[*means, *COSTS, *NAIVE_ERRORS]]
    averages = averages.join(numbers.mean().where(numbers.count().eq(averages["horizons"], axis=0)))

    best, worst = groups["status"].min(), groups["status"].max()
    failed = cells["status"].eq("failed").groupby([cells[key] for key in keys], sort=False).any()
    averages["status"] = best.where(best == worst, "incomplete").mask(failed, "failed")

    # The spread is that of each seed's own average, so every seed needs every horizon.
    by_seed = runs[runs["status"] == "ok"].groupby([*keys, "run_seed"], sort=False)
    spreads = by_seed[means].mean(skipna=False).groupby(level=keys).std(skipna=False).reindex(averages.index)
    fewest = by_seed.size().groupby(level=keys).min().reindex(averages.index)
    averages = averages.join(spreads[fewest == averages["horizons"]].rename(columns=_as_spread))

    averages = averages[layout.averages_only | (averages.pop("horizons") > 1)].reset_index()
    return pd.concat([cells, averages.assign(horizon=AVERAGE, average=True)], ignore_index=True)


def with_ranks(cells: pd.DataFrame, layout: Layout, metrics: Sequence[Metric]) -> pd.DataFrame:
    """Within a task: 1 for the best unrounded mean. Ties share a place, and a lone cell has none."""
    ours = cells[cells["status"] == "ok"]
    badness = pd.DataFrame({f"rank:{each.name}": badness_of(ours, each) for each in metrics})
    contests = badness.groupby([ours[key] for key in contest_keys(layout)])
    return cells.join(contests.rank(method="min").where(contests.transform("count") > 1))


def with_gains(cells: pd.DataFrame, layout: Layout, metrics: Sequence[Metric], baseline: str) -> pd.DataFrame:
    """How much better each cell is than the baseline's that agrees with it in every other level."""
    ours = cells[cells["status"] == "ok"]
    level, is_baseline = find_baseline(cells, layout, baseline)
    keys = [key for key in ("table", *layout.levels) if key != level]
    if cells[is_baseline].duplicated(keys).any():
        names = ", ".join(f"'{name}'" for name in cells.loc[is_baseline, METHOD].unique())
        raise UserError(f"baseline={baseline} could be any of {names}. Name one of them in full.")
    rivals = ours[~is_baseline[ours.index]]
    theirs = rivals[keys].merge(cells[is_baseline], "left", keys).set_index(rivals.index)
    for metric in metrics:
        reference = badness_of(theirs, metric)
        cells[f"gain:{metric.name}"] = (reference - badness_of(rivals, metric)) / reference.abs()
    return cells


def find_baseline(cells: pd.DataFrame, layout: Layout, baseline: str) -> tuple[str, pd.Series]:
    """The level that has this value, and which cells have it. A method also goes by its model's name."""
    levels = [level for level in layout.levels if level not in ("dataset", "horizon")]
    models = cells["key"].map(lambda key: key.model, na_action="ignore")
    for level, values in [*((level, cells[level]) for level in levels), (METHOD, models)]:
        if baseline in set(values):
            return level, values == baseline
    known = sorted({value for level in levels for value in cells[level] if value})
    raise UserError(f"baseline={baseline} is not in this table. {did_you_mean(baseline, known)}")


def contest_keys(layout: Layout) -> list[str]:
    """Cells that agree in these are of one task, and may be ranked against each other."""
    return ["table", *layout.task_levels, "inputs"]


def badness_of(cells: pd.DataFrame, metric: Metric) -> pd.Series:
    return cells[f"mean:{metric.name}"].map(metric.badness).astype(float)


def _means(runs: pd.DataFrame) -> list[str]:
    return [name for name in runs.columns if name.startswith("mean:")]


def _as_spread(name: str) -> str:
    return name.replace("mean:", "std:", 1)
