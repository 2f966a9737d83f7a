"""Backtests, quantiles and their scores."""

import numpy as np
import pandas as pd
import pytest
import torch
from own_files import load, sales, table
from running import result

import tsbench
from tsbench.config.resolve import resolve
from tsbench.config.tree import ConfigTree
from tsbench.evaluation.sums import ErrorSums
from tsbench.runs.datasets import Datasets
from tsbench.runs.fit import Learner

CANDIDATES = "'model.candidates=[{model:ridge},{model:theta}]'"


def forecasts_of(cli, line, data, name):
    data.to_csv(f"{name}.csv", index=data.index.name is not None)
    cli(f"{line} dataset.path={name}.csv output_dir={name}")
    cli(f"inspect run={name} forecasts={name}-forecasts.csv")
    return pd.read_csv(f"{name}-forecasts.csv", parse_dates=["origin", "time"])


@pytest.mark.parametrize(
    "model",
    [
        "model=ridge dataset.known=temp transform=log profile=true",
        "model=lightgbm",
        "model=dlinear trainer.max_epochs=2 trainer.epoch_steps=10",
        f"model=auto {CANDIDATES}",
    ],
)
def test_no_forecast_changes_when_rows_after_its_origin_do(cli, model):
    line = f"{model} dataset.target=load horizon=6 lookback=48 quantiles=[0.1,0.9]"
    line += " backtest.origins=4 backtest.gap=2 backtest.refit_every=2"
    data = load(days=20)
    before = forecasts_of(cli, line, data, "before")
    for number, origin in enumerate(before["origin"].unique()[::2]):
        changed = data.copy()
        changed.loc[changed.index > origin, "load"] *= -3
        after = forecasts_of(cli, line, changed, f"after{number}")
        is_earlier, columns = before["origin"] <= origin, ["forecast", "q0.1", "q0.9"]
        pd.testing.assert_frame_equal(
            before[is_earlier][columns], after[is_earlier][columns], check_exact=True
        )
        assert (before[~is_earlier]["forecast"] != after[~is_earlier]["forecast"]).all()


def test_no_series_learns_from_the_future_of_another(cli):
    line = "model=ridge horizon=7 backtest.origins=2 backtest.refit_every=1"
    data = sales({"a": (0, 200), "b": (60, 190), "c": (183, 200)}).drop(columns="promo")
    before = forecasts_of(cli, line, data, "before")
    origin = before["origin"].min()
    after = forecasts_of(cli, line, data.assign(y=data["y"].where(data["ds"] <= origin, 5.0)), "after")
    first = before["origin"] == origin
    assert set(before[first]["column"]) == {"a", "b", "c"}
    pd.testing.assert_series_equal(before[first]["forecast"], after[first]["forecast"], check_exact=True)


def test_origins_stride_gap_and_mase(cli):
    data = load(days=10)[["load"]]
    line = "model=seasonal_naive horizon=4 backtest.origins=3 backtest.stride=10 backtest.gap=5"
    found = forecasts_of(cli, line, data, "run")
    y, origins = data["load"].to_numpy(), [211, 221, 231]
    assert list(found["time"]) == [data.index[origin + 5 + step] for origin in origins for step in range(4)]
    errors = [
        np.abs(y[o + 5 : o + 9] - y[o - 19 : o - 15]).mean() / np.abs(y[24:o] - y[: o - 24]).mean()
        for o in origins
    ]
    assert result("run")["test"]["original"]["mase"] == pytest.approx(np.mean(errors), rel=1e-5)
    assert table(cli("predict run=run"))["time"][0] == "2024-01-11 05:00:00"


def test_tune_and_report_work_on_a_backtest(cli):
    load(days=10)[["load"]].to_csv("load.csv")
    task = "dataset.path=load.csv horizon=4 backtest.origins=3"
    cli(f"tune model=ridge {task} lookback=24,48 trials=2 seeds=1")
    cli(f"-m model=naive,seasonal_naive {task} lookback=24")
    assert "last 3 origins, stride 4" in cli("report").out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("backtest.gap=2", "needs backtest.origins"),
        ("backtest.origins=500", "takes 48,000"),
        ("backtest.origins=2 dataset.split=6:2:2", "Leave out dataset.split"),
        ("quantiles=[1.5]", "quantiles"),
        ("metrics=[wql]", "needs quantiles"),
        ("align=true", "whole number of seasons"),
    ],
)
def test_mistakes_are_named(cli, line, message):
    cli(f"model=ridge {line}", fails=message)


def test_scores_equal_those_of_fev():
    """The expected values are those of fev 0.10 for these series and forecasts."""
    ys = [
        np.round(10 * (i + 1) + 3 * np.sin(np.arange(n) * 1.3 + i) + np.arange(n) * 0.1 * i, 3)
        for i, n in enumerate([40, 55, 31])
    ]
    ys[1][-2] = ys[0][5] = np.nan
    data = pd.concat(
        pd.DataFrame({"unique_id": f"s{i}", "ds": range(len(y)), "y": y}) for i, y in enumerate(ys)
    )
    settings = {
        "model": "naive",
        "dataset.path": "x",
        "horizon": 6,
        "backtest.origins": 1,
        "dataset.season": 4,
    }
    learner = Learner(*Datasets(data).prepared(resolve(ConfigTree(), settings)))
    windows, indices = learner.windows("test"), torch.arange(3)
    batch, truth = windows.gather(indices)
    point, std = learner.model(batch), torch.tensor(windows.scaler(indices).std).float()
    sums = ErrorSums(windows, [0.1, 0.5, 0.9])
    sums.add(indices, windows.error(point, truth), truth)
    sums.add_quantiles(indices, torch.stack([point + shift / std for shift in (-2, 0.5, 3)]), truth)
    scores = sums.original_units()
    found = scores.mase, scores.mql, scores.wql, scores.sql, scores.median_mase, scores.coverage
    assert found == pytest.approx([1.278659, 1.726, 0.0732579, 0.859453, 1.288046, 41.17647], rel=1e-5)


@pytest.mark.parametrize("model", ["ridge", "dlinear trainer.max_epochs=3"])
def test_intervals_hold_at_all_hours(cli, model):
    data = load(days=400)
    data = data.assign(load=data["load"] - 8 * (data["temp"] - 18).abs())[["load"]]
    found = forecasts_of(
        cli, f"model={model} horizon=24 backtest.origins=100 quantiles=[0.05,0.95]", data, "run"
    )
    quarters = found["time"].dt.hour // 6
    assert (
        found["truth"]
        .between(found["q0.05"], found["q0.95"])
        .groupby(quarters)
        .mean()
        .between(0.84, 0.96)
        .all()
    )
    widths = (found["q0.95"] - found["q0.05"]).groupby(quarters).mean()
    assert widths[2] > 4 * widths[0]


def test_the_width_follows_the_level(cli):
    random = np.random.default_rng(0)
    level = np.exp(np.linspace(0, 4, 1500))
    pd.DataFrame({"y": level * (1 + 0.05 * random.normal(size=1500))}).to_csv("growth.csv", index=False)
    cli("model=naive dataset.path=growth.csv horizon=4")
    assert 0.85 < result()["test"]["intervals"]["90"]["coverage"] < 0.95


def test_a_gradient_model_trains_on_the_pinball_loss(cli):
    """With skewed noise, that loss draws the point forecast to the median, and the MSE to the mean."""
    y = np.random.default_rng(0).exponential(size=1500)
    line = (
        "model=dlinear dataset.season=1 horizon=2 lookback=8 norm=none trainer.loss=mse trainer.max_epochs=4"
    )
    points = [
        tsbench.predict(*line.split(), data=pd.Series(y, name="y"), quantiles=levels)["y"].mean()
        for levels in ([], [0.5])
    ]
    assert points == pytest.approx([1, np.log(2)], abs=0.12)


def test_an_ensembles_intervals_come_from_errors_that_did_not_choose_its_weights(cli, monkeypatch):
    task = "lookback=24 horizon=8 dataset.rows=600"
    cli(f"-m model=dlinear seed=0,1,2,3,4,5 trainer.max_epochs=0 {task}")
    cli(f"model=ensemble {task} model.runs=outputs output_dir=unseen")
    monkeypatch.delattr("tsbench.models.ensemble.Ensemble.holding_out")
    cli(f"model=ensemble {task} model.runs=outputs output_dir=seen")
    unseen, seen = (result(name)["test"] for name in ("unseen", "seen"))
    assert unseen["mse"] == seen["mse"]
    assert unseen["intervals"]["90"]["width"] > seen["intervals"]["90"]["width"]


def test_aligned_members_give_way_at_another_hour(cli):
    data = load(days=300)[["load"]]
    data.to_csv("load.csv")
    data[:-7].to_csv("evening.csv")
    line = "predict dataset.path=load.csv horizon=24 lookback=48"
    members = "'model.candidates=[{model:ridge,align:true},{model:ridge}]'"
    cli(f"{line} {members} output_dir=auto")
    for name, align in (("plain", "false"), ("aligned", "true")):
        cli(f"{line} model=ridge recipe=none align={align} output_dir={name}")
    auto, plain = (
        table(cli(f"predict run={name} dataset.path=evening.csv"))["load"] for name in ("auto", "plain")
    )
    np.testing.assert_allclose(auto, plain, rtol=1e-5)
    cli("predict run=aligned dataset.path=evening.csv", fails="another point of the season")
