"""`make leaderboard`: run what is missing, then print the tables of docs/leaderboard.md."""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import tsbench
from benchmarks.tables import show
from tsbench.reporting.published import published_scores

HORIZONS = (96, 192, 336, 720)
BEST_FEW = ("ridge", "dlinear", "patchtst", "itransformer", "timexer")
EVERY_MODEL = (
    *BEST_FEW,
    *("duet", "wdformer", "wdformer_inverted", "naive", "seasonal_naive", "arima", "lightgbm", "lstm"),
    *("informer", "autoformer", "fedformer", "nonstationary", "transformer", "fedformer_wavelet", "chronos"),
)
MODELS = {
    "etth1": (*EVERY_MODEL, "ensemble"),
    "etth2": (*EVERY_MODEL, "ensemble"),
    "ettm1": ("naive", *BEST_FEW, "ensemble"),
    "weather": ("naive", *BEST_FEW, "ensemble"),
    "exchange": ("naive", *BEST_FEW, "wdformer", "ensemble"),
}
_UNSEEDED = ("naive", "seasonal_naive", "ridge", "arima", "chronos", "ensemble")
_SECONDS_FOR_MORE_SEEDS = 60
_PUBLISHED_IN = ("itransformer2024", "fedformer2022", "timexer2024")
_KEYS = ["dataset", "model", "horizon", "seed"]
_COLUMNS = {"val.mse": "val_mse", "test.mse": "mse", "test.mae": "mae", "cost.train_seconds": "seconds"}


def members(dataset: str) -> list[str]:
    """Every row that learned from the training split alone, so that only validation picks among them."""
    return [model for model in MODELS[dataset] if model not in ("chronos", "ensemble")]


def run_cell(dataset: str, model: str, horizon: int, seed: int, output_dir: Path) -> None:
    words = [f"dataset={dataset}", f"model={model}", f"horizon={horizon}", f"seed={seed}", "recipe=compact"]
    if model == "chronos":
        words += ["model.checkpoint=amazon/chronos-bolt-tiny", "lookback=96"]
    if model == "ensemble":
        folders = [str(output_dir / f"{dataset}-{name}-*") for name in members(dataset)]
        words.append(f"model.runs={folders}")
    tsbench.run(*words, f"output_dir={output_dir}")


def scores(output_dir: Path, csv: Path | None) -> pd.DataFrame:
    """One line a run: those in `output_dir`, and the others that `csv` holds."""
    stored = tsbench.results(output_dir) if output_dir.is_dir() else pd.DataFrame()
    runs = stored.rename(columns=_COLUMNS).reindex(columns=[*_KEYS, *_COLUMNS.values()])
    if runs.duplicated(_KEYS).any():
        raise SystemExit(f"{output_dir} holds runs of another recipe as well. Choose another --output-dir.")
    if csv and csv.exists():
        runs = pd.concat([runs, pd.read_csv(csv)]) if len(runs) else pd.read_csv(csv)
    return runs.drop_duplicates(_KEYS).set_index(_KEYS).sort_index().round(4).round({"seconds": 1})


def run_row(dataset: str, model: str, output_dir: Path, csv: Path | None) -> None:
    """Three seeds if every run of the first took under a minute."""
    for seed in (0,) if model in _UNSEEDED else (0, 1, 2):
        known = scores(output_dir, csv)["seconds"]
        if seed and max(known[dataset, model, h, 0] for h in HORIZONS) >= _SECONDS_FOR_MORE_SEEDS:
            return
        missing = [h for h in HORIZONS if (dataset, model, h, seed) not in known.index]
        if missing and model == "ensemble":
            for member in members(dataset):
                run_row(dataset, member, output_dir, None)  # it needs their weights, which `csv` lacks
        for horizon in missing:
            run_cell(dataset, model, horizon, seed, output_dir)


def published_mean(dataset: str, model: str) -> float:
    for table in _PUBLISHED_IN:
        wanted = (table, model, dataset, "M")
        mses = [s.mse for s in published_scores() if (s.table, s.model, s.dataset, s.features) == wanted]
        if len(mses) == len(HORIZONS):
            return sum(mses) / len(mses)
    return math.nan


def rows_of(dataset: str, runs: pd.DataFrame) -> Iterator[list[str]]:
    """In order of validation MSE. A row that lacks a horizon has no means."""
    cells = runs.pivot(index=["model", "seed"], columns="horizon", values=list(_COLUMNS.values()))
    means = cells.T.groupby(level=0).mean(skipna=False).T
    for model, row in means.groupby("model").mean().sort_values("val_mse").iterrows():
        seeds = means.loc[[model], "mse"].dropna()
        by_horizon = cells.loc[seeds.index if len(seeds) else [model]]["mse"].mean().reindex(HORIZONS)
        spread = f" ±{seeds.std():.3f}" if len(seeds) > 1 else ""
        figures = [row["val_mse"], *by_horizon, row["mse"], published_mean(dataset, str(model)), row["mae"]]
        texts = ["" if math.isnan(figure) else f"{figure:.3f}" for figure in figures]
        texts[-3] = texts[-3] and f"**{texts[-3]}**{spread}"
        name = f"`{model}`" + (" (pretrained)" if model == "chronos" else "")
        yield [name, *texts, f"{row['seconds']:.0f}" if len(seeds) else "", str(max(1, len(seeds)))]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.leaderboard", description=__doc__)
    parser.add_argument("--datasets", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--models", nargs="*", choices=MODELS["etth1"], help="run only these")
    parser.add_argument("--output-dir", type=Path, default=Path("outputs/leaderboard"))
    parser.add_argument("--csv", type=Path, help="keeps one line a run; runs listed there are not repeated")
    options = parser.parse_args()
    for dataset in options.datasets:
        for model in MODELS[dataset]:
            if options.models is None or model in options.models:
                run_row(dataset, model, options.output_dir, options.csv)
    runs = scores(options.output_dir, options.csv).reset_index()
    if options.csv:
        runs.to_csv(options.csv, index=False)
    header = ["model", "validation", *map(str, HORIZONS), "mean", "published", "MAE", "seconds", "seeds"]
    for dataset in options.datasets:
        if len(own := runs[runs["dataset"] == dataset]):
            show(f"### {dataset}", header, list(rows_of(dataset, own)))


if __name__ == "__main__":
    main()
