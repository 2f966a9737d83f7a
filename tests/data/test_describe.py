import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tsbench.commands.describe import describe
from tsbench.core.panel import Panel
from tsbench.core.step import Step
from tsbench.data.summary import adf_statistic, main_periods, summarise, wavelet_bands
from tsbench.errors import UserError

BORDERS = (700, 800, 1000)


@pytest.fixture
def series():
    wave = 50 + 3 * np.sin(np.arange(1000) * 2 * np.pi / 24) + np.random.default_rng(0).normal(size=1000)
    late = np.where(np.arange(1000) < 900, np.nan, 2.0 + np.arange(1000) % 2)
    times = pd.date_range("2024-01-01", periods=1000, freq="h")
    return Panel(np.c_[np.full(1000, 7.0), late, wave], ("flat", "late", "wave"), times, Step("hour"), "mine")


@pytest.mark.filterwarnings("ignore:adfuller currently returns")
@pytest.mark.parametrize(("rows", "memory", "lags"), [(100, 0.5, 12), (1600, 1.0, 24), (1600, 0.9, 24)])
def test_adf_equals_statsmodels(rows, memory, lags):
    from statsmodels.tsa.stattools import adfuller

    values = 1e4 + np.convolve(np.random.default_rng(1).normal(size=rows), memory ** np.arange(rows))[:rows]
    assert adf_statistic(values) == pytest.approx(adfuller(values, lags, autolag=None)[0], rel=1e-6)


@pytest.mark.parametrize("values", [np.ones(99), np.arange(99.0), np.sin(np.arange(999) / 4), np.ones(0)])
def test_adf_is_undefined_without_noise(values):
    assert np.isnan(adf_statistic(values))


def test_periods_are_found_under_a_trend_with_their_shares():
    steps = np.arange(3000)
    values = 2 * np.sin(2 * np.pi * steps / 24) + np.sin(2 * np.pi * steps / 168) + steps / 100
    periods = main_periods((values + np.random.default_rng(0).normal(0, 0.1, 3000))[None], 3000)
    assert [period.steps for period in periods] == pytest.approx([24, 168], abs=0.3)
    assert [period.share for period in periods] == pytest.approx([0.8, 0.2], abs=0.02)


def test_noise_and_random_walks_have_no_periods():
    for noise in np.random.default_rng(0).normal(size=(20, 1, 2000)):
        assert main_periods(noise, 2000) == main_periods(noise.cumsum(axis=1), 2000) == []


def test_wavelet_bands_add_up_and_hold_the_periods_they_name():
    values = np.sin(2 * np.pi * np.arange(1001) / 24)
    bands = wavelet_bands(values)
    np.testing.assert_allclose(sum(bands.values()), values, atol=1e-9)
    assert max(bands, key=lambda name: bands[name].var()) == "16–32"


def test_json_is_strict_and_in_original_units(series):
    result = json.loads(describe(series, BORDERS, format="json", plot=None), parse_constant=pytest.fail)
    assert (result["rows"], result["columns"]) == (1000, ["flat", "late", "wave"])
    assert (result["first"], result["last"]) == ("2024-01-01T00:00:00", "2024-02-11T15:00:00")
    assert result["mean"] == pytest.approx({"flat": 7, "late": 2.5, "wave": 50}, abs=0.1)
    assert result["splits"]["val"] == {
        "rows": 100,
        "first": "2024-01-30T04:00:00",
        "last": "2024-02-03T07:00:00",
    }
    assert (result["missing"]["late"], result["constant"], result["adf"]["flat"]) == (900, ["flat"], None)


def test_periods_and_stationarity_ignore_later_splits(series):
    changed = series.values.copy()
    changed[700:] *= np.arange(300)[:, None]
    before, after = summarise(series, BORDERS), summarise(replace(series, values=changed), BORDERS)
    assert (before.periods, before.adf) == (after.periods, after.adf)


@pytest.mark.parametrize("dated", [True, False])
def test_table_and_picture(series, tmp_path, dated):
    series = series if dated else replace(series, times=None, step=Step())
    text = describe(series, BORDERS, format="table", plot=str(tmp_path / "bands.svg"))
    for fact in ("1,000 rows x 3 columns", "900 cells (30.0%) in late", "24 steps", "median ADF"):
        assert fact in text
    assert "16–32 steps" in (tmp_path / "bands.svg").read_text(encoding="utf-8")


def test_a_picture_needs_a_known_ending(series):
    with pytest.raises(UserError, match="png"):
        describe(series, BORDERS, format="table", plot="bands.txt")
