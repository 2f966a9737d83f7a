"""Our models on fev's tasks, against fev's own scores."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import tsbench
from tsbench.config.invocation import Invocation
from tsbench.data.fev_window import FevWindow
from tsbench.errors import UserError
from tsbench.runs.fev import forecasts

fev = pytest.importorskip("fev")
INPUTS = {"known_dynamic_columns": ["price", "event"], "static_columns": ["size", "region"]}
INPUTS |= {"past_dynamic_columns": ["visits", "weather"]}
RIDGE = {"model": "ridge", "model.exogenous": True, "covariates": False, "profile": False}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.chdir(tmp_path)


def shops(ends=("2024-06-30",) * 3):
    """Daily series of unlike length, whose sales follow the price."""
    generator, parts = np.random.default_rng(0), []
    for index, (name, end) in enumerate(zip(["b", "a", "c"], ends, strict=False)):
        rows = 150 + 20 * index
        price, noise = generator.normal(size=rows), generator.normal(size=(3, rows))
        columns = {"id": name, "timestamp": pd.date_range(end=end, periods=rows), "price": price}
        columns["sales"] = 50 * (index + 1) + np.arange(rows) % 7 - 6 * price + 0.2 * noise[0]
        columns |= {"returns": 10 + noise[1], "visits": noise[2], "size": index, "region": "NS"[index % 2]}
        columns |= {key: generator.choice(["x", "y"], rows) for key in ("event", "weather")}
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def task_of(table, file="shops.parquet", **options):
    table.to_parquet(file)
    usual = {"horizon": 5, "num_windows": 2, "seasonality": 7, "target": "sales", "task_name": "shops"}
    return fev.Task(str(Path(file).resolve()), **usual | options)


def seasonal_naive_score(task):
    def repeated(values):
        return {"predictions": np.resize(values[-task.seasonality :], task.horizon)}

    predictions = [
        {name: [repeated(row[name]) for row in window.get_input_data()[0]] for name in task.target_columns}
        for window in task.iter_windows(num_proc=1)
    ]
    return task.evaluation_summary(predictions, "by NumPy")["test_error"]


@pytest.mark.parametrize(
    ("ends", "options"),
    [
        (["2024-06-30"], {"seasonality": 1}),
        (["2024-06-30"] * 3, {"target": ["sales", "returns"], **INPUTS}),
        (["2024-06-30", "2024-03-01", "2024-06-29"], {"seasonality": 3}),
        (["2024-06-30"] * 3, {"min_context_length": 143}),  # one series joins in the second window
    ],
)
def test_seasonal_naive_scores_as_in_fev(ends, options):
    task = task_of(shops(ends), **options)
    (summary,) = tsbench.fev(tasks=task, model="seasonal_naive").to_dict("records")
    assert summary["MASE"] == pytest.approx(seasonal_naive_score(task), rel=1e-4)
    assert not summary["trained_on_this_dataset"]


def test_seasonal_naive_on_nord_pool_prices(real_data):
    real_data("epf_np.csv")
    path = Path(os.environ.get("TSBENCH_DATA", Path(__file__).parents[2] / "data")) / "epf_np.csv"
    table = pd.read_csv(path, parse_dates=["date"]).rename(columns={"date": "timestamp"}).assign(id="NP")
    task = task_of(table, horizon=24, num_windows=20, seasonality=24, target="OT")
    assert tsbench.fev(tasks=task, model="seasonal_naive")["MASE"][0] == pytest.approx(1.7613, abs=5e-5)


def test_every_kind_of_input_reaches_the_panel():
    table = shops()
    task = task_of(table, **INPUTS)
    window = FevWindow.of(task, task.get_window(0, num_proc=1))
    panel, expected = window.panel, table[table["id"] == "a"][:-5]
    found = pd.DataFrame(panel.values[: len(expected)], columns=panel.columns)
    assert (window.known, window.left_out) == (["event", "price", "region", "size"], ["weather"])
    for name in ("event", "region"):
        assert [panel.categories[name][int(code)] for code in found[name]] == list(expected[name])
    np.testing.assert_allclose(found[["price", "size"]], expected[["price", "size"]])
    np.testing.assert_allclose(found[["sales", "visits"]][:-5], expected[["sales", "visits"]][:-5])
    assert found[["sales", "visits"]][-5:].isna().all(axis=None)
    assert panel.times[-1] == expected["timestamp"].iloc[-1]


def test_known_inputs_help_and_quantiles_are_scored():
    options = {"quantile_levels": [0.1, 0.5, 0.9], "eval_metric": "SQL"}
    tasks = [task_of(shops(), **options), task_of(shops(), **options, **INPUTS)]
    without, with_them = tsbench.fev(tasks=tasks, **RIDGE)["SQL"]
    assert with_them < 0.5 * without


def test_nothing_after_a_cutoff_is_seen():
    table, changed = shops(), shops()
    changed.loc[changed["timestamp"] > "2024-06-20", ["sales", "visits"]] += 100
    changed.loc[changed["timestamp"] > "2024-06-25", "price"] += 100
    first, second = (
        forecasts(Invocation("fev", []), task_of(each, file, **INPUTS), RIDGE, None).by_window
        for each, file in [(table, "one.parquet"), (changed, "two.parquet")]
    )
    np.testing.assert_equal(first[0], second[0])
    assert not np.allclose(first[1]["sales"][0]["predictions"], second[1]["sales"][0]["predictions"])


def test_series_with_gaps_at_the_cutoff_are_forecast_too():
    table = shops()
    table.loc[(table["id"] == "a") & table["timestamp"].between("2024-05-20", "2024-06-25"), "sales"] = np.nan
    table.loc[table["timestamp"] == "2024-06-28", "price"] = np.nan
    (window,) = forecasts(
        Invocation("fev", []), task_of(table, num_windows=1, **INPUTS), {"model": "naive"}, None
    ).by_window
    last = table[table["timestamp"] <= "2024-06-25"].groupby("id")["sales"].last()
    np.testing.assert_allclose([each["predictions"][0] for each in window["sales"]], last, rtol=1e-5)


def test_an_input_that_starts_after_the_training_rows_does_not_stop_a_task():
    table = shops(["2024-06-30"])
    table.loc[:138, "price"] = np.nan
    task = task_of(table, **INPUTS)
    found = tsbench.fev(tasks=task, model="seasonal_naive")["MASE"][0]
    assert found == pytest.approx(seasonal_naive_score(task), rel=1e-4)


def test_the_command_writes_summaries_that_fev_reads_and_goes_on_after_a_failure(cli):
    task = task_of(shops())
    tasks = [task.to_dict() | {"task_name": "lost", "dataset_path": "absent.parquet"}, task.to_dict()]
    Path("tasks.yaml").write_text(yaml.safe_dump({"tasks": tasks}))
    line = "fev benchmark=tasks.yaml"
    ran = cli(f"{line} model=naive refit_every=1 out=naive.csv", fails="lost: fev cannot load")
    assert ran.err.count("naive on shops") == 2
    cli(f"{line} task=shops model=seasonal_naive name=ours out=ours.csv")
    scores = fev.pivot_table(["naive.csv", "ours.csv"])
    assert scores["ours"].item() == pytest.approx(seasonal_naive_score(task), rel=1e-4)
    assert scores["naive"].item() != scores["ours"].item()
    cli(f"{line} task=shop", fails="Did you mean 'shops'")
    cli("fev benchmark=absent.yaml", fails="needs benchmark=FILE")
    with pytest.raises(UserError, match="horizon is set for each fev task"):
        tsbench.fev(tasks=task, horizon=3)
