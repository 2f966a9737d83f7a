"""The files in files/, each of a kind that is easy to misread."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tsbench.core.panel import Panel
from tsbench.data.reading import from_frame, limits
from tsbench.errors import UserError

FILES = Path(__file__).parent / "files"
BERLIN = {"timezone": "Europe/Berlin"}


@pytest.mark.parametrize(
    ("name", "options", "shape", "step", "start", "column", "value"),
    [
        ("clock_twice.csv", {}, (480, 1), "1 hour", "2024-10-15", "price", 82.04),
        ("clock_twice.csv", {"time": ["time", "start"]}, (480, 1), "1 hour", "2024-10-15", "price", 82.04),
        ("rows_m4.csv", {}, (48, 60), "1 row", None, "S0", 102),
        ("rows_json_lines.jsonl", {}, (120, 3), "1 day", "2020-01-01", "s0", 100.07),
        ("rows_json_lines.jsonl", {"step": "1h"}, (120, 3), "1 hour", "2020-01-01", "s0", 100.07),
        ("rows_monash.tsf", {}, (60, 20), "1 week", "2020-01-05", "T1", 100.49),
        ("rows_dates.csv", {}, (60, 40), "1 day", "2020-01-01", "P0", 21),
        ("lists_start.parquet", {}, (120, 3), "1 day", "2020-01-01", "a", 99.86),
        ("long_mixed_ids.csv", {}, (100, 4), "1 day", "2022-01-01", "0", 98.62),
        ("ids_zeros.csv", {}, (100, 3), "1 day", "2022-01-01", "00501", 100.91),
        ("blank_spring_hour.csv", BERLIN, (159, 1), "1 hour", "2024-03-28T00:00+01", "Price", 100.33),
        ("range_zone_labels.csv", {}, (160, 1), "1 hour", "2024-10-24T00:00+02", "Price (EUR/MWh)", 100.4),
        (
            "range_zone_labels.csv",
            BERLIN,
            (160, 1),
            "1 hour",
            "2024-10-24T00:00+02",
            "Price (EUR/MWh)",
            100.4,
        ),
        ("headerless_year_month.csv", {"time": [0, 1]}, (120, 1), "1 month", "1990-01", "2", 98.2),
        ("two_tickers.csv", {}, (120, 4), "1 business day", "2024-01-02", "Volume/BBB", 307000),
        ("dates_cjk.csv", {}, (100, 1), "1 day", "2022-01-01", "销量", 98.46),
        ("short_year_dmy.csv", {}, (300, 1), "1 day", "2020-07-01", "users", 100),
        ("annotated_table_column.csv", {}, (60, 4), "10 seconds", "2024-05-01T00:00Z", "hum/U1", 96.49),
        ("unit_suffix.csv", {}, (60, 2), "10 seconds", "2024-05-01", "mem", 990),
        (
            "less_than_one.csv",
            {"below_limit": 0.5},
            (120, 2),
            "1 week",
            "2021-01-03",
            "term b: (Worldwide)",
            0.5,
        ),
    ],
)
def test_reading(read_path, name, options, shape, step, start, column, value):
    block = read_path(FILES / name, **options)
    assert (block.values.shape, str(block.step)) == (shape, step)
    assert block.times is None if start is None else block.times[0] == pd.Timestamp(start)
    assert block.values[0, block.columns.index(column)] == value
    assert not np.isnan(block.values).any()


def test_a_clock_beside_a_timestamp_is_not_added(read_path):
    block = read_path(FILES / "clock_twice.csv")
    assert block.values[block.times.get_loc("2024-10-15 05:00"), 0] == 99.10


def test_names(read_path):
    assert read_path(FILES / "long_mixed_ids.csv").columns == ("0", "1", "2", "OT")
    assert read_path(FILES / "two_tickers.csv").columns == (
        "Close/AAA",
        "Close/BBB",
        "Volume/AAA",
        "Volume/BBB",
    )


@pytest.mark.parametrize(("old", "new"), [("\n", ",\n"), ("\nTicker", "\n\nTicker"), ("\nDate", "\n\nDate")])
def test_names_on_two_rows_among_blanks(read, old, new):
    block = read((FILES / "two_tickers.csv").read_text().replace(old, new))
    assert block.columns == ("Close/AAA", "Close/BBB", "Volume/AAA", "Volume/BBB")


def test_a_value_below_a_limit_names_its_option(read_path):
    with pytest.raises(UserError, match=r"line 4.*dataset\.below_limit=0\.5"):
        read_path(FILES / "less_than_one.csv")


def test_integer_time_is_carried(read_panel):
    counted = read_panel(FILES / "int_time_from_1.csv").integer_time
    assert (counted.first.tolist(), counted.stride) == ([1, 1], 1)
    frame = pd.DataFrame({"unique_id": [*"aaabbbb"], "ds": [20, 25, 30, 5, 10, 20, 25], "y": 0.5})
    panel = from_frame(frame, label="fives", absent="missing")
    assert (panel.integer_time.first.tolist(), panel.integer_time.stride) == ([20, 5], 5)
    assert (panel.series.starts.tolist(), panel.series.lengths.tolist()) == ([0, 0], [3, 5])
    assert panel.fingerprint == replace(panel, integer_time=None).fingerprint
    assert np.isnan(panel.block().values).T.tolist() == [[1, 1, 1, 0, 0, 0], [0, 0, 1, 0, 0, 1]]
    assert panel.block().integer_time.first.tolist() == [5]


@pytest.mark.parametrize(
    ("name", "later"),
    [
        ("opening_hours.csv", ["2024-02-05 09:00", "2024-02-05 10:00"]),
        ("semi_monthly.csv", ["2023-01-01", "2023-01-15", "2023-02-01"]),
    ],
)
def test_later_times_follow_the_files_pattern(read_panel, name, later):
    panel = read_panel(FILES / name, gaps="ignore")
    assert panel.later_times(len(later)).tolist() == pd.to_datetime(later).tolist()


HOURS = pd.date_range("2024-01-01", periods=24 * 400, freq="h", tz="Europe/Berlin")
MINUTES = pd.date_range("2024-01-01", periods=1440 * 12, freq="min")


@pytest.mark.parametrize(
    ("times", "cut"),
    [
        (HOURS[(HOURS.hour >= 9) & (HOURS.hour < np.array([18] * 5 + [13, 0])[HOURS.day_of_week])], 1500),
        (MINUTES[MINUTES.indexer_between_time("9:30", "15:59")], 1300),
        (pd.date_range("2020-01-01", periods=90, freq="SME"), 41),
        (HOURS.delete([50, 51, 52]), 160),
    ],
    ids=["short saturdays", "minute bars", "mid-month and last day", "one outage"],
)
def test_later_times_from_the_last_rows_alone(times, cut):
    read = from_frame(pd.DataFrame({"a": 0.5}, times[:cut]), label="", gaps="ignore")
    stored = Panel(np.empty((0, 1)), ("a",), read.times[-1024:], read.step, "")
    assert stored.later_times(1200)[: len(times) - cut].tolist() == times[cut : cut + 1200].tolist()


def test_a_known_column_is_kept_beside_y_with_its_future(read_panel):
    panel = read_panel(FILES / "known_in_long.csv", used=["promo", "absent"], known=["promo"])
    expected = pd.read_csv(FILES / "known_in_long.csv")
    assert (panel.columns, panel.series.ids) == (("y", "promo"), ("a", "b"))
    np.testing.assert_array_equal(panel.values, expected[["y", "promo"]])


def test_a_known_text_column_becomes_a_category(read_panel):
    panel = read_panel(FILES / "known_as_text.csv", used=["promo"])
    assert panel.categories == {"promo": ("regular", "sale")}
    np.testing.assert_array_equal(
        panel.values[:, 1], pd.read_csv(FILES / "known_as_text.csv").promo == "sale"
    )


def test_a_late_starter_keeps_its_own_span(read_panel):
    panel = read_panel(FILES / "panel_starts_late.csv")
    assert (panel.series.starts.tolist(), panel.series.lengths.tolist()) == ([0, 100], [120, 20])
    np.testing.assert_array_equal(panel.values[:, 0], pd.read_csv(FILES / "panel_starts_late.csv").y)


def test_a_long_file_of_one_series_keeps_its_name(read_panel):
    panel = read_panel(FILES / "panel_only_a.csv")
    assert (panel.series.ids, panel.block().columns) == (("a",), ("y",))


def test_another_encoding_is_named_with_its_option(read_path):
    assert "cp1252 text unless dataset.encoding" in read_path(FILES / "gbk_names.csv").notes[0]
    header = (FILES / "gbk_names.csv").read_bytes().decode("gbk").splitlines()[0]
    assert list(read_path(FILES / "gbk_names.csv", encoding="gbk").columns) == header.split(",")[1:]


def test_no_character_is_replaced_however_late_it_comes(read, monkeypatch):
    rows = [f"{name},{step},1.5" for name in ("x" * 1000, "Höfen", "Häfen") for step in range(1100)]
    content = "\n".join(["unique_id,t,y", *rows]).encode("cp1252")
    assert read(content, time="t").columns[1:] == ("Höfen", "Häfen")
    monkeypatch.setattr(limits, "UNKNOWN_ENCODING_BYTES", 1000)
    for options in ({}, {"encoding": "utf-8"}):
        with pytest.raises(UserError, match=r"dataset\.encoding=cp1252"):
            read(content, time="t", **options)
    assert read(content, time="t", encoding="cp1252").columns[1:] == ("Höfen", "Häfen")


@pytest.mark.parametrize(
    ("name", "rows", "said"),
    [
        ("sentinel.csv", [50, 200], "-9999 as missing (2 cells in a)"),
        ("outlier_in_training.csv", [100], "1e+09 in 'a' at 2024-01-05 04:00"),
        ("fill_value_in_test.csv", [550], "9.96921e+36 in 'a' at 2024-01-23 22:00"),
    ],
)
def test_an_absurd_value_is_missing_and_said(read_path, name, rows, said):
    expected, panel = read_path(FILES / "clean.csv").values, read_path(FILES / name)
    expected[rows, 0] = np.nan
    np.testing.assert_array_equal(panel.values, expected)
    assert said in panel.notes[-1] and "dataset.outliers=keep" in panel.notes[-1]
    kept = read_path(FILES / name, outliers="keep").values
    np.testing.assert_array_equal(kept, pd.read_csv(FILES / name, index_col=0))


def test_real_spikes_stay():
    random = np.random.default_rng(0)
    frame = pd.read_csv(FILES / "constant_in_training.csv", index_col=0).assign(
        rain=np.where(random.random(600) < 0.1, random.lognormal(0, 2, 600).round(1), 0),
        price=np.r_[15_000, -1000, random.normal(40, 10, 598)],
        parts=np.r_[5000, 999, random.poisson(0.2, 598)],
        level=pd.read_csv(FILES / "large_level.csv").a.to_numpy(),
    )
    np.testing.assert_array_equal(from_frame(frame, label="").values, frame)


def test_utc_stamps_have_a_zone_that_converts():
    stamps = pd.date_range("2011-12-31 13:00", periods=99, freq="30min").strftime("%FT%TZ")
    frame = pd.DataFrame({"Time": stamps, "Demand": 0.5})
    local = from_frame(frame, label="", timezone="Australia/Melbourne")
    assert (from_frame(frame, label="").zone, local.zone) == ("UTC", "Australia/Melbourne")
    assert local.times[0].isoformat() == "2012-01-01T00:00:00+11:00"
