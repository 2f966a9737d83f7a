"""Forecasts from a user's own file, with default settings."""

import os
import time

import numpy as np
import pandas as pd
import pytest
from own_files import AIRLINE, FILES, airline, load, table
from running import folders, result, results

import tsbench
from tsbench.runs import candidates

S = "lookback=24 horizon=12 model=ridge"
CLEAN = pd.read_csv(FILES / "clean.csv", index_col=0)


def test_one_command_chooses_fits_and_forecasts(cli):
    airline()[:-12].to_csv("air.csv")
    ran = cli("predict dataset.path=air.csv horizon=12 model.seconds=12")
    forecast = table(ran)
    assert list(forecast["time"][[0, 11]]) == ["1960-01-01", "1960-12-01"]
    assert np.abs(forecast["passengers"] - AIRLINE[-12:]).mean() < 25  # seasonal naive has 48
    assert "Chose among" in ran.err
    assert "seasonal naive" in ran.err
    assert result()["model"] == "auto"

    (folder,) = folders()
    cli(f"--config-name {folder}/choices.yaml output_dir=again")
    assert result("again")["val"] == result()["val"]
    assert cli("predict run=again").out == ran.out


@pytest.mark.parametrize("lookback", ["", "lookback=24"])
def test_a_named_model_trains_on_a_short_file(cli, lookback):
    airline()[:-12].to_csv("air.csv")
    forecast = table(cli(f"predict dataset.path=air.csv horizon=12 model=dlinear {lookback}"))
    assert np.abs(forecast["passengers"] - AIRLINE[-12:]).mean() < 35  # untrained, it has 154


def test_the_final_weights_know_every_row_and_the_scored_ones_do_not(cli):
    changed = CLEAN.copy()
    changed.iloc[490:570] += np.random.default_rng(0).normal(size=(80, 2))
    forecasts = {}
    for name, data in {"clean": CLEAN, "changed": changed}.items():
        data.to_csv(f"{name}.csv")
        for refit in ("null", "false"):
            cli(f"{S} dataset.path={name}.csv output_dir={name}-{refit} refit={refit}")
            forecasts[name, refit] = cli(f"predict run={name}-{refit}").out
    assert forecasts["clean", "false"] == forecasts["changed", "false"]
    assert forecasts["clean", "null"] != forecasts["changed", "null"]
    assert result("clean-null")["test"] == result("clean-false")["test"]


def test_a_finished_run_gains_its_final_fit(cli):
    line = f"{S} dataset.path={FILES}/clean.csv"
    cli(f"{line} score_test=false")
    assert "scored with stored weights" in cli(line).err
    cli(f"{line} output_dir=direct")
    assert cli("predict run=outputs").out == cli("predict run=direct").out


def test_a_known_input_reaches_the_default_path(cli):
    data = load(days=41)
    data.iloc[-24:] = [18, np.nan]
    data.to_csv("load.csv")
    usual = table(cli("predict dataset.path=load.csv dataset.known=temp horizon=24 model=ridge"))["load"]
    data.iloc[-4, 0] += 12
    data.to_csv("hot.csv")
    change = table(cli("predict run=outputs dataset.path=hot.csv"))["load"] - usual
    assert change.pop(20) == pytest.approx(8 * 12, rel=0.3)
    assert change.abs().max() < 5


def test_missing_future_inputs_are_refused_before_any_training(cli):
    load(days=10).to_csv("load.csv")
    cli("predict dataset.path=load.csv dataset.known=temp horizon=24", fails="24 of the next 24 steps")
    assert not folders()


def test_categories_are_encoded(cli):
    forecast = table(
        cli(f"predict dataset.path={FILES}/known_as_text.csv dataset.known=promo horizon=4 model=ridge")
    )
    np.testing.assert_allclose(forecast["y"], [150, 100, 150, 100], atol=5)
    pd.read_csv(FILES / "known_as_text.csv").replace("sale", "Sale").to_csv("other.csv", index=False)
    assert (
        "has not learned, and takes as none: 'Sale'" in cli("predict run=outputs dataset.path=other.csv").err
    )


def test_holidays_need_local_days(cli):
    load(days=40).tz_localize("UTC").to_csv("utc.csv")
    line = "model=seasonal_naive horizon=24 dataset.path=utc.csv dataset.holidays=AU-VIC"
    cli(line, fails="dataset.timezone")
    cli(f"{line} dataset.timezone=Australia/Melbourne")
    data = tsbench.load("outputs").own_data(tsbench.load("outputs").read({}))
    holiday = data.panel.times[(data.calendar[:, -1] == 1) & (data.panel.times.day == 26)]
    assert [time.hour for time in holiday] == list(range(24))


@pytest.mark.parametrize("model", ["ridge", "dlinear trainer.max_epochs=2"])
def test_what_is_never_negative_stays_so(cli, model):
    days = np.arange(400)
    values = (30 * np.sin(days * 2 * np.pi / 7) + 10 * np.random.default_rng(0).normal(size=400)).clip(0)
    pd.DataFrame({"demand": values}, pd.date_range("2023-01-01", periods=400)).to_csv("gas.csv")
    forecast = table(cli(f"predict dataset.path=gas.csv horizon=14 model={model} quantiles=[0.01,0.5,0.99]"))
    assert forecast.drop(columns="time").min(axis=None) == 0
    assert (forecast[["demand_q0.01", "demand_q0.5", "demand_q0.99"]].diff(axis=1).iloc[:, 1:] >= 0).all(
        axis=None
    )


def test_a_daily_update_is_one_unchanged_line(cli):
    data = load(days=50)[["load"]]
    data[: 24 * 44].to_csv("load.csv")
    cli("model=ridge dataset.path=load.csv horizon=24 output_dir=load")
    assert "up to date" in cli("update run=load").err
    widths = []
    for day in range(45, 50):
        data[: 24 * day].to_csv("load.csv")
        assert "24 new rows" in cli("update run=load").err
        forecast = table(cli("predict run=load"))
        assert forecast["time"][0] == str(data.index[24 * day])
        widths.append((forecast["load_hi90"] - forecast["load_lo90"]).mean())
    assert max(widths) < 1.5 * min(widths)
    assert len(results("load")) == 6
    data.to_csv("load.csv")
    cli("model=ridge dataset.path=load.csv horizon=24 output_dir=load")
    assert table(cli("predict run=load"))["time"][0] == "2024-02-20 00:00:00"


def test_a_stale_target_is_forecast_from_its_last_value(cli):
    line = f"predict dataset.path={FILES}/stale_target.csv dataset.target=actual horizon=4 model=ridge"
    forecast, data = table(cli(line)), pd.read_csv(FILES / "stale_target.csv", index_col=0)
    assert forecast["time"][0] == "2024-05-19 18:00:00"
    np.testing.assert_allclose(forecast["actual"], data["planned"][-30:-26], atol=10)


def test_a_dead_column_is_left_out_and_named(cli):
    cli(f"{S} dataset.path={FILES}/clean.csv")
    ran = cli(f"predict run=outputs dataset.path={FILES}/dead_column.csv")
    assert list(table(ran)) == ["time", "a", "a_lo90", "a_hi90"]
    assert "Left out, with no value in the last 13 steps: 'b'" in ran.err


def test_a_column_that_is_constant_in_training_spoils_no_score(cli):
    ran = cli(f"{S} dataset.path={FILES}/constant_in_training.csv")
    assert "leave out 'a', absent or constant" in ran.err
    assert result()["test"]["mse"] < 0.1


def test_a_large_level_is_not_taken_for_constant(cli):
    cli(f"{S} dataset.path={FILES}/large_level.csv")
    assert 0.2 * result()["test"]["seasonal_naive_mse"] < result()["test"]["mse"] < 0.2
    assert result()["test"]["naive_mse"] > 1


def test_a_newer_file_that_differs(cli):
    CLEAN.assign(spare=1.5).to_csv("data.csv")
    cli(f"{S} dataset.path=data.csv dataset.drop=spare")
    usual = cli("predict run=outputs")
    CLEAN.to_csv("without.csv")
    assert cli("predict run=outputs dataset.path=without.csv").out == usual.out
    for factor in (1000, 0.001):
        (CLEAN * [factor, 1]).to_csv("units.csv")
        assert "Check the units of 'a':" in cli("predict run=outputs dataset.path=units.csv").err
    os.utime("data.csv", (time.time() + 5,) * 2)
    assert "old end" in cli("predict run=outputs").err
    assert "old end" not in usual.err


def test_validation_decides_the_profile(cli, real_data):
    cli(f"model=itransformer recipe=compact score_test=false dataset=ili {real_data('national_illness.csv')}")
    assert result()["choices"] == {"profile": False}


def test_validation_decides_the_lookback(cli):
    random = np.random.default_rng(0)
    pd.DataFrame({"y": np.tile(random.normal(size=50), 60) + 0.1 * random.normal(size=3000)}).to_csv(
        "data.csv"
    )
    cli("model=ridge dataset.path=data.csv dataset.season=1 horizon=8 lookback=auto")
    assert result()["lookback"] == result()["choices"]["lookback"] >= 50
    assert len(table(cli("predict run=outputs"))) == 8


def test_a_season_is_found_without_dates(cli):
    pd.DataFrame({"y": AIRLINE}).to_csv("air.csv", index=False)
    assert "a season of 12 steps" in cli("model=seasonal_naive dataset.path=air.csv horizon=12").err


def test_benchmark_true_restores_the_papers_defaults(cli):
    shown = cli(f"dataset.path={FILES}/clean.csv dataset.benchmark=true --cfg job").out
    assert all(text in shown for text in ("name: dlinear", "lookback: 96", "lr: 0.001", "- mse"))


def test_auto_keeps_to_plain_models_where_few_rows_speak_for_others(cli):
    """On a random walk, some of many ridge regressions will seem to find a pattern."""
    ratios = []
    for seed in range(3):
        walk = 500 + np.random.default_rng(seed).normal(size=260).cumsum()
        data = pd.Series(walk, pd.date_range("2020-01-05", periods=260, freq="W"))
        test = tsbench.run(
            data=data, horizon=8, backtest__origins=8, model__seconds=4, refit=False
        ).result.test
        ratios.append(test.mse / test.naive_mse)
    assert np.mean(ratios) < 1.5


def test_a_horizon_longer_than_the_data_is_refused(cli):
    airline()[:30].to_csv("short.csv")
    cli("predict dataset.path=short.csv", fails="horizon=96 is longer than the data's 30 rows")


def test_auto_names_the_extras_that_it_lacks(cli, monkeypatch):
    monkeypatch.setitem(candidates._EXTRAS, "ets", ("no_such_module", "stats"))
    airline()[:40].to_csv("short.csv")
    assert "pip install '.[stats]'" in cli("predict dataset.path=short.csv horizon=12").err
