"""Many series of unlike spans."""

import numpy as np
import pandas as pd
import pytest
from own_files import FILES, sales, table
from running import result

import tsbench

SPANS = {"a": (0, 200), "b": (120, 200), "c": (195, 200), "gone": (0, 90)}


def plain_sales(spans):
    data = sales(spans)
    return data.assign(y=data["y"] / (1 + 0.5 * data.pop("promo")))


def levels(forecast):
    return forecast.groupby("series")["value"].mean().to_dict()


@pytest.mark.parametrize(
    "model", ["ridge", "patchtst trainer.max_epochs=2", "lightgbm", "auto model.seconds=5"]
)
def test_each_current_series_is_forecast_and_an_ended_one_is_named(cli, model):
    plain_sales(SPANS).to_csv("sales.csv", index=False)
    ran = cli(f"predict dataset.path=sales.csv horizon=7 layout=long model={model}")
    forecast = table(ran)
    assert list(forecast) == ["series", "time", "value", "lo90", "hi90"]
    assert levels(forecast) == pytest.approx({"a": 100, "b": 300, "c": 900}, rel=0.1)
    assert set(forecast["time"][::7]) == {"2023-07-20"}
    assert "'gone'" in ran.err


def test_a_late_starter_in_a_wide_file(cli):
    plain_sales(SPANS).pivot(index="ds", columns="unique_id", values="y").to_csv("wide.csv")
    cli("dataset.path=wide.csv horizon=7 model=ridge")
    own = cli("predict run=outputs layout=long")
    assert levels(table(own)) == pytest.approx({"a": 100, "b": 300, "c": 900}, rel=0.1)
    assert cli("predict run=outputs layout=long dataset.path=wide.csv").out == own.out


def test_series_without_a_common_span(cli):
    plain_sales({"old": (0, 100), "new": (150, 300)}).to_csv("sales.csv", index=False)
    cli(
        "dataset.path=sales.csv horizon=7 model=itransformer", fails="'new' starts only after 'old' has ended"
    )
    assert list(table(cli("predict dataset.path=sales.csv horizon=7 model=ridge level=null"))) == [
        "time",
        "new",
    ]


def test_a_model_that_mixes_channels_has_the_same_task(cli):
    plain_sales({"a": (0, 200), "b": (40, 200)}).to_csv("sales.csv", index=False)
    line = "dataset.path=sales.csv horizon=7 trainer.max_epochs=1"
    mixer, alone = (tsbench.run(*line.split(), model=model) for model in ("itransformer", "ridge"))
    assert mixer.result.task == alone.result.task
    assert (mixer.result.task.columns, alone.result.task.columns) == (("a", "b"), ("y",))
    assert mixer.result.test.naive_mse == pytest.approx(alone.result.test.naive_mse)
    assert list(mixer.predict(level=None)) == ["time", "a", "b"]
    cli(f"inspect run={mixer.folder}")
    cli(f"inspect run={alone.folder} column=a out=page.html")


def test_a_shared_model_forecasts_series_that_it_never_saw(cli):
    data = plain_sales({"a": (0, 200), "b": (0, 200), "new": (150, 200)})
    data[data["unique_id"] != "new"].to_csv("sales.csv", index=False)
    data[data["unique_id"] == "a"].to_csv("only_a.csv", index=False)
    data.to_csv("more.csv", index=False)
    both = table(cli("predict dataset.path=sales.csv horizon=7 model=ridge layout=long"))
    only_a, more = (
        table(cli(f"predict run=outputs dataset.path={name}.csv layout=long")) for name in ("only_a", "more")
    )
    pd.testing.assert_frame_equal(only_a, both[:7])
    pd.testing.assert_frame_equal(more[:14], both)
    assert levels(more)["new"] == pytest.approx(900, rel=0.02)


def test_each_series_has_its_own_known_inputs(cli):
    line = f"predict dataset.path={FILES}/known_in_long.csv dataset.known=[promo] horizon=4 model=ridge"
    future = pd.read_csv(FILES / "known_in_long.csv").query("y.isna()")
    np.testing.assert_allclose(table(cli(f"{line} layout=long"))["value"], 100 + 50 * future["promo"], atol=6)


def test_static_attributes_need_no_future_rows(cli):
    data = plain_sales({"a": (0, 100), "b": (20, 100)})
    data.assign(region=data["unique_id"].map({"a": "north", "b": "south"})).to_csv("sales.csv", index=False)
    forecast = table(
        cli("predict dataset.path=sales.csv dataset.known=region horizon=7 model=ridge layout=long")
    )
    assert levels(forecast) == pytest.approx({"a": 100, "b": 300}, rel=0.03)


def test_without_dates_each_series_goes_on_from_its_own_end(cli):
    ends = {"a": 60, "b": 43}
    frames = [
        pd.DataFrame({"unique_id": k, "ds": 5 * np.arange(n), "y": np.arange(n) % 4}) for k, n in ends.items()
    ]
    pd.concat(frames).to_csv("counts.csv", index=False)
    forecast = table(
        cli("predict dataset.path=counts.csv dataset.season=4 horizon=2 model=seasonal_naive layout=long")
    )
    assert list(forecast["time"]) == [300, 305, 215, 220]
    np.testing.assert_allclose(forecast["value"], [0, 1, 3, 0], atol=1e-6)
    cli("inspect run=outputs forecasts=validation.csv")
    assert pd.read_csv("validation.csv").groupby("column")["time"].max().to_dict() == {"a": 295, "b": 210}


@pytest.mark.parametrize(
    ("file", "times"),
    [
        ("int_time_from_1.csv", [121, 122]),
        ("opening_hours.csv dataset.gaps=ignore", ["2024-02-05 09:00:00", "2024-02-05 10:00:00"]),
        ("semi_monthly.csv dataset.gaps=ignore", ["2023-01-01", "2023-01-15"]),
    ],
)
def test_future_times_follow_the_file(cli, file, times):
    assert list(table(cli(f"predict model=naive horizon=2 dataset.path={FILES}/{file}"))["time"]) == times


def test_an_update_takes_in_new_rows_and_new_series(cli):
    data = plain_sales({"a": (0, 200), "b": (50, 200), "new": (185, 200)})
    data[data["ds"] < "2023-07-01"].to_csv("sales.csv", index=False)
    cli("dataset.path=sales.csv horizon=7 model=ridge")
    data.to_csv("sales.csv", index=False)
    assert "19 new rows" in cli("update run=outputs").err
    assert levels(table(cli("predict run=outputs layout=long"))) == pytest.approx(
        {"a": 100, "b": 300, "new": 900}, rel=0.05
    )


def test_intermittent_demand_has_a_mean_as_forecast_and_zero_as_median(cli):
    counts = np.random.default_rng(0).poisson(0.3, size=(60, 150))
    pd.DataFrame(counts, pd.date_range("2020-01-01", periods=60, freq="MS")).add_prefix("part").to_csv(
        "parts.csv"
    )
    forecast = table(
        cli("predict dataset.path=parts.csv horizon=6 quantiles=[0.5] layout=long model.seconds=5")
    )
    assert forecast["value"].mean() == pytest.approx(0.3, rel=0.1)
    assert (forecast["q0.5"] == 0).mean() > 0.95


def test_a_series_name_stays_text_in_a_spreadsheet(cli):
    plain_sales({"=1+1": (0, 50), "b": (9, 50)}).to_csv("sales.csv", index=False)
    assert "\n'=1+1," in cli("predict dataset.path=sales.csv horizon=1 model=naive layout=long").out


@pytest.mark.parametrize(("name", "mase"), [("hospital", 0.9205), ("car_parts", 1.2015)])
def test_seasonal_naive_has_the_published_mase(cli, real_data, name, mase):
    path = real_data(f"{name}.csv").removeprefix("data_dir=")
    cli(f"model=seasonal_naive dataset.path={path}/{name}.csv horizon=12 backtest.origins=1 refit=false")
    assert result()["test"]["original"]["mase"] == pytest.approx(mase, abs=1e-4)


def test_a_new_launch_gets_intervals_as_wide_as_series_usually_need(cli):
    random = np.random.default_rng(0)

    def noisy(prefix, count, days):
        names, dates = [f"{prefix}{i}" for i in range(count)], pd.date_range(end="2024-01-01", periods=days)
        index = pd.MultiIndex.from_product([names, dates], names=["unique_id", "ds"])
        return pd.DataFrame({"y": 1000 * random.lognormal(0, 0.3, len(index))}, index)

    noisy("old", 30, 150).to_csv("old.csv")
    cli("dataset.path=old.csv horizon=2 model=ridge")
    for days in (1, 3):
        noisy("new", 300, days).to_csv("new.csv")
        forecast = table(cli("predict run=outputs dataset.path=new.csv layout=long"))
        truth = 1000 * random.lognormal(0, 0.3, len(forecast))
        assert 0.8 < ((forecast["lo90"] <= truth) & (truth <= forecast["hi90"])).mean() < 0.98


def test_a_run_remembers_which_column_names_its_series(cli):
    data = plain_sales({"007": (0, 100), "008": (20, 100), "009": (0, 100)}).assign(store=1)
    data = data.rename(columns={"unique_id": "sku", "y": "units"})
    data[data["ds"] < "2023-04-01"].to_csv("sales.csv", index=False)
    data[(data["sku"] == "007") & (data["ds"] < "2023-04-01")].to_csv("one.csv", index=False)
    everything = table(cli("predict dataset.path=sales.csv horizon=3 model=ridge layout=long"))
    assert list(everything["series"].unique()) == ["007", "008", "009"]
    pd.testing.assert_frame_equal(
        table(cli("predict run=outputs dataset.path=one.csv layout=long")), everything[:3]
    )
    data[data["sku"] == "007"].to_csv("one.csv", index=False)
    cli("update run=outputs dataset.path=one.csv", fails="lacks most of the run's series ('008', '009')")


def test_a_stray_late_row_does_not_end_all_other_series(cli):
    data = plain_sales({f"s{i}": (0, 60) for i in range(12)})
    data.loc[len(data)] = ["s3", pd.Timestamp("2023-04-20"), 5.0]
    data.to_csv("sales.csv", index=False)
    cli(
        "predict dataset.path=sales.csv horizon=3 model=ridge",
        fails="end at 2023-03-01 00:00:00, but 's3' goes on",
    )
