import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tsbench.data.calendar import calendar_features, holiday_flags
from tsbench.errors import UserError

GOLDEN = json.loads((Path(__file__).parents[1] / "golden" / "calendar.json").read_text())


@pytest.mark.parametrize("unit", GOLDEN["features"])
def test_features_equal_the_golden_file(unit):
    features = calendar_features(pd.DatetimeIndex(GOLDEN["timestamps"]), unit)
    assert features.dtype == np.float32
    np.testing.assert_allclose(features, GOLDEN["features"][unit], atol=1e-6)


def test_no_unit_has_no_features():
    assert calendar_features(pd.date_range("2024", periods=3), "none").shape == (3, 0)


def test_a_holiday_covers_its_local_day():
    times = pd.date_range(
        "2023-10-02", periods=72, freq="h", tz="Europe/Berlin"
    )  # German Unity Day is the 3rd
    assert holiday_flags(times, "DE").tolist() == [[0.0]] * 24 + [[1.0]] * 24 + [[0.0]] * 24


def test_a_region_adds_its_own_holidays():
    chavez_day = pd.DatetimeIndex(["2023-03-31"])
    assert (holiday_flags(chavez_day, "US").item(), holiday_flags(chavez_day, "US-CA").item()) == (0, 1)


@pytest.mark.parametrize(("country", "hint"), [("Germny", "that is DE"), ("US-CAL", "Did you mean 'CA'")])
def test_a_misspelt_place_gets_a_hint(country, hint):
    with pytest.raises(UserError, match=hint):
        holiday_flags(pd.date_range("2024", periods=3), country)
