"""Public files as practitioners have them. They are not part of the project, so these tests may skip."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

WILD = Path(__file__).parents[3] / "shared" / "data" / "wild"
pytestmark = pytest.mark.skipif(not WILD.is_dir(), reason="the real files in ../shared/data/wild are absent")


def air_quality(path):
    frame = pd.read_csv(path, sep=";", decimal=",", usecols=range(15), na_values=[-200]).dropna(subset="Date")
    return frame.set_index(pd.to_datetime(frame.pop("Date") + frame.pop("Time"), format="%d/%m/%Y%H.%M.%S"))


def jena(path):
    frame = pd.read_csv(path, encoding="latin-1", na_values=[-9999])
    return frame.set_index(pd.to_datetime(frame.pop("Date Time"), format="%d.%m.%Y %H:%M:%S"))


def beijing(path):
    frame, parts = pd.read_csv(path), ["year", "month", "day", "hour"]
    return frame.set_index(pd.to_datetime(frame[parts])).drop(columns=["No", "cbwd", *parts])


def sp500(path):
    percent = {"Change %": lambda cell: float(cell[:-1])}
    frame = pd.read_csv(path, thousands=",", index_col=0, parse_dates=True, converters=percent)
    return frame.drop(columns="Vol.").sort_index()


def pivoted(path):
    return pd.read_csv(path, parse_dates=["ds"]).pivot(index="ds", columns="unique_id", values="y")


FILES = {
    "AirQualityUCI.csv": (air_quality, {"missing": -200}, (9357, 13), 16701, "1 hour"),
    "jena_mpi_roof.csv": (jena, {"missing": -9999}, (6000, 21), 17, "10 minutes"),
    "beijing_pm25.csv": (beijing, {}, (17520, 7), 1397, "1 hour"),
    "sp500_historical_data.csv": (sp500, {}, (272, 5), 0, "1 week"),
    "pjm_long.csv": (pivoted, {}, (8784, 2), 0, "1 hour"),
    "epf_long.csv": (
        lambda path: pivoted(path)[["BE", "FR"]].dropna(),
        {"series": ["BE", "FR"]},
        (1680, 2),
        0,
        "1 hour",
    ),
    "istanbul_stock_exchange.xlsx": (
        lambda path: pd.read_excel(path, index_col="date"),
        {},
        (536, 9),
        0,
        "1 business day",
    ),
    "exchange_rate.txt": (lambda path: pd.read_csv(path, header=None), {}, (7588, 8), 0, "1 row"),
}


@pytest.mark.filterwarnings("ignore:Unknown extension")
@pytest.mark.parametrize("name", FILES)
def test_reads_as_pandas_does_when_told_everything(read_path, name):
    reference, options, shape, missing, step = FILES[name]
    series, expected = read_path(WILD / name, **options), reference(WILD / name)
    assert (series.values.shape, np.isnan(series.values).sum(), str(series.step)) == (shape, missing, step)
    assert list(series.columns) == [str(column) for column in expected.columns]
    np.testing.assert_array_equal(series.values, expected.to_numpy(float))
    assert series.times is None if step == "1 row" else series.times.equals(expected.index.as_unit("us"))


@pytest.mark.parametrize(("name", "marker"), [("AirQualityUCI.csv", -200), ("jena_mpi_roof.csv", -9999)])
def test_sentinels_are_pointed_out(read_path, name, marker):
    assert f"dataset.missing={marker}" in read_path(WILD / name).notes[-1]


def test_series_without_a_common_span_keep_their_own(read_panel):
    panel, frame = read_panel(WILD / "epf_long.csv"), pd.read_csv(WILD / "epf_long.csv", parse_dates=["ds"])
    assert panel.series.ids == tuple(frame.unique_id.unique())
    assert panel.times[panel.series.steps()].tolist() == frame.ds.tolist()
    np.testing.assert_array_equal(panel.values[:, 0], frame.y)
