"""Gaps, repeats, missing values, ambiguity and limits."""

import gzip
import inspect
import re
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

from tsbench.data.reading import fill_from_past, from_frame, limits, read_file
from tsbench.data.reading.options import Options
from tsbench.errors import UserError

NAN = np.nan


def csv(times, values=None, separator=","):
    values = [n + 0.5 for n in range(len(times))] if values is None else values
    rows = zip(["date", *times], ["a", *values], strict=True)
    return "".join(f"{time}{separator}{value}\n" for time, value in rows)


def hours(count, start="2024-01-01", **options):
    return pd.date_range(start, periods=count, freq="h", **options)


def assert_column(series, expected):
    np.testing.assert_array_equal(series.values, np.array(expected, float)[:, None])


def test_every_option_reaches_the_reader(keywords):
    options = ["path", *(field.name for field in fields(Options))]
    arguments = [*keywords("file"), "used", "known", "is_newer"]
    assert arguments == list(inspect.signature(read_file).parameters) == options


def test_a_gap_becomes_missing_rows_and_the_first_of_a_repeat_is_kept(read):
    series = read(csv(hours(30)[[0, 1, 1, *range(4, 30)]], [1, 2, 99, *range(5, 31)]))
    assert_column(series, [1, 2, NAN, NAN, *range(5, 31)])
    assert series.times.tolist() == hours(30).tolist()
    assert "repeated time" in series.notes[1] and "2 missing rows" in series.notes[2]


@pytest.mark.parametrize("seed", range(5))
def test_later_rows_never_change_earlier_ones(seed):
    random = np.random.default_rng(seed)
    positions = np.cumsum(random.choice([0, 1, 2, 5], 400, p=[0.02, 0.88, 0.07, 0.03]))
    values = np.where(random.random((400, 2)) < 0.2, NAN, random.normal(size=(400, 2)))
    frame = pd.DataFrame(values, hours(2000)[positions])
    whole = fill_from_past(from_frame(frame, label="all").values)
    for cut in random.integers(200, 400, 4):
        early = fill_from_past(from_frame(frame[:cut], label="early").values)
        np.testing.assert_array_equal(early, whole[: len(early)])


def test_filling_looks_only_back():
    values = np.array([[NAN, 1], [2, NAN], [NAN, NAN], [3, 4]])
    np.testing.assert_array_equal(fill_from_past(values), [[NAN, 1], [2, 1], [2, 1], [3, 4]])
    assert np.isnan(values).sum() == 4


def test_trading_days_are_not_gaps(read):
    text = csv(pd.bdate_range("2024-01-01", periods=30).delete(10))
    assert (str(read(text).step), len(read(text).values)) == ("1 business day", 29)
    assert np.flatnonzero(np.isnan(read(text, gaps="fill").values)).tolist() == [10]
    assert len(read(text, step="1D").values) == 40


@pytest.mark.parametrize("frequency", ["MS", "ME", "QE", "W", "D"])
def test_gaps_in_calendar_steps(read, frequency):
    times = pd.date_range("2020-01-01", periods=30, freq=frequency)
    series = read(csv(times.delete([1, 13])))
    assert series.times.tolist() == times.tolist()
    assert np.flatnonzero(np.isnan(series.values)).tolist() == [1, 13]


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        (["2023-11", "2023-12", "2024-01"], "2024-01-01"),
        (["Nov-23", "Dec-23", "Jan-24"], "2024-01-01"),
        (["November 2023", "December 2023", "January 2024"], "2024-01-01"),
        (["11/2023", "12/2023", "01/2024"], "2024-01-01"),
        (["202311", "202312", "202401"], "2024-01-01"),
        (["2023Q3", "2023Q4", "2024Q1"], "2024-01-01"),
        (["Q3 2023", "Q4 2023", "Q1 2024"], "2024-01-01"),
        (["2023M11", "2023M12", "2024M1"], "2024-01-01"),
        (["2023年11月", "2023年12月", "2024年1月"], "2024-01-01"),
        (["Nov-66", "Dec-66", "Jan-67"], "1967-01-01"),
        (["30.12.2023 18.30", "31.12.2023 18.30", "1.1.2024 18.30"], "2024-01-01T18:30"),
        ([f"2024-01-01T0{hour}:00-03:30" for hour in (1, 2, 3)], "2024-01-01T06:30Z"),
        (["2023-W51", "2023-W52", "2024-W01"], "2024-01-01"),
        (["2022", "2023", "2024"], "2024-01-01"),
        (["1704060000000", "1704063600000", "1704067200000"], "2024-01-01T00:00Z"),
    ],
)
def test_other_spellings_of_time(read, cells, last):
    series = read(csv(cells))
    assert_column(series, [0.5, 1.5, 2.5])
    assert series.times[-1] == pd.Timestamp(last)


@pytest.mark.parametrize(
    ("parts", "first"),
    [
        ({"month": ["Jan", "February", "mar"]}, "2024-01-01"),
        ({"quarter": ["Q2", "Q3", "Q4"]}, "2024-04-01"),
        ({"doy": [60, 61, 62]}, "2024-02-29"),
        ({"month": 2, "day": 29, "hour": [24, 25, 26]}, "2024-03-01"),
    ],
)
def test_a_year_and_further_parts(parts, first):
    panel = from_frame(pd.DataFrame({"year": 2024, **parts, "a": [0.5, 1.5, 2.5]}), label="")
    assert_column(panel, [0.5, 1.5, 2.5])
    assert panel.times[0] == pd.Timestamp(first)


@pytest.mark.parametrize("start", ["2024-03-30", "2024-10-26"])
def test_daylight_saving(read, start):
    local = hours(60, start, tz="Europe/Berlin")
    with_offsets, naive = read(csv(local)), read(csv(local.tz_localize(None)), timezone="Europe/Berlin")
    assert with_offsets.times.tolist() == local.tolist()
    assert_column(with_offsets, np.arange(60) + 0.5)
    assert naive.fingerprint == with_offsets.fingerprint
    for frequency in ("D", "6h"):
        wall = pd.date_range(start, periods=20, freq=frequency)
        assert read(csv(wall.tz_localize("Europe/Berlin"))).times.tolist() == wall.tolist()


def test_spellings_of_missing(read):
    cells = [1, "", "NA", "n/a", "NULL", "-", "?", "#DIV/0!", "inf", "offline", "-200.0", 2]
    assert_column(read(csv(hours(12), cells), missing=["Offline", -200]), [1, *[NAN] * 10, 2])


def test_rows_of_missing_values_keep_their_place_without_times(read):
    assert_column(read("a\n1.5\n\n2.5\n"), [1.5, NAN, 2.5])
    np.testing.assert_array_equal(read("a,b\n5,2\n\nNA,NA\n3,4\n").values, [[5, 2], [NAN, NAN], [3, 4]])


def test_trailing_rows_with_only_known_columns_are_kept(read):
    rows = [f"{time},{'' if n > 7 else n / 2},{n % 2 == 0}" for n, time in enumerate(hours(10))]
    np.testing.assert_array_equal(read("\n".join(["date,y,open", *rows])).values[-2:], [[NAN, 1], [NAN, 0]])


def test_a_sentinel_is_pointed_out_but_a_real_value_is_not(read):
    series = read(csv(hours(5), [3, -9999, 5, 4, 6]))
    assert series.values[1, 0] == -9999 and "dataset.missing=-9999" in series.notes[-1]
    assert len(read(csv(hours(5), [40, 99, 85, 97, 60])).notes) == 1


def test_a_meter_reading_is_no_row_counter(read):
    assert read(pd.DataFrame({"meter": range(9), "b": 1.5}, hours(9)).to_csv()).columns == ("meter", "b")


def test_a_decimal_comma_far_down_decides_for_the_whole_file(read):
    series = read(csv(hours(1200), [*[7] * 1100, "1.234", *["2,5"] * 99], ";"))
    assert series.values[1099:1102, 0].tolist() == [7, 1234, 2.5]


@pytest.mark.parametrize(("separator", "mark"), [(";", "."), ("\t", "."), (";", ",")])
def test_counts_around_a_thousand_show_their_separator(read, separator, mark):
    counts = range(900, 1900, 10)
    assert_column(read(csv(hours(100), [f"{n:,}".replace(",", mark) for n in counts], separator)), counts)


def test_a_short_line_is_pointed_out(read):
    assert "line 3" in read("date,a,b\n2024-01-01,1,2\n2024-01-02,3\n2024-01-03,5,6\n").notes[-1]


def test_long_format_options(read):
    rows = [f"{name},{step},{step}.5,{len(name)}" for name in ("NA", "EMEA", "X") for step in range(1, 5)]
    text = "\n".join(["unique_id,ds,y,extra", *rows])
    assert read(text).columns == ("NA", "EMEA", "X")
    picked = read(text, series=["x", "NA"], columns=["extra", "y"])
    assert picked.columns == ("X/extra", "X/y", "NA/extra", "NA/y")
    assert picked.values[-1].tolist() == [1, 4.5, 2, 4.5]


def test_long_format_with_two_numeric_ids(read):
    rows = [
        f"{time},{store},{item},{store * item}" for store in (1, 2) for item in (3, 5) for time in hours(4)
    ]
    series = read("\n".join(["date,store,item,sales", *rows]))
    assert dict(zip(series.columns, series.values[0], strict=True)) == {
        "1/3": 3,
        "1/5": 5,
        "2/3": 6,
        "2/5": 10,
    }


MONTHS = csv([f"01/{month:02}/2024" for month in range(1, 13)])
JITTER = csv(hours(20) + pd.to_timedelta(np.random.default_rng(0).integers(-9, 9, 20), unit="s"))
OPENING_HOURS = csv([time for time in hours(96) if 9 <= time.hour < 15])
FIXED_PLACES = "date;a;b\n" + "".join(f"{t};{1.001 + n / 7:.3f};{100 + n}\n" for n, t in enumerate(hours(99)))
TWO_METERS = "date,no,a\n" + "".join(f"{time},{k},{k}.5\n" for time in hours(9) for k in (4, 7))


@pytest.mark.parametrize(
    ("text", "options", "step", "first_row"),
    [
        (MONTHS, {"dayfirst": True}, "1 month", [0.5]),
        (MONTHS, {"dayfirst": False}, "1 day", [0.5]),
        (csv(hours(3), ['"1,234"', '"2,345"', '"3,456"']), {"decimal": "point"}, "1 hour", [1234]),
        (csv(hours(3), ["1.234", "2.345", "999"], ";"), {"decimal": "comma"}, "1 hour", [1234]),
        (csv(hours(3), ["1.234", "2.345", "999"], "\t"), {"decimal": "comma"}, "1 hour", [1234]),
        (FIXED_PLACES, {"decimal": "point"}, "1 hour", [1.001, 100]),
        (csv(hours(4), ["off", 1, 2, 3]), {"missing": "off"}, "1 hour", [NAN]),
        (csv(["1 of 2024", "2 of 2024"]), {"time_format": "%m of %Y"}, "1 month", [0.5]),
        ("701,702\n1.5,2.5\n3.5,4.5\n5.5,6.5\n", {"header": 1}, "1 row", [1.5, 2.5]),
        ("level\n1,5\n2,25\n3,5\n", {"separator": "semicolon"}, "1 row", [1.5]),
        (JITTER, {"step": "1h"}, "1 hour", [0.5]),
        (OPENING_HOURS, {"gaps": "ignore"}, "1 hour", [0.5]),
        (TWO_METERS, {"series_id": "no"}, "1 hour", [4.5, 7.5]),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_an_unclear_file_names_the_option_that_settles_it(read, text, options, step, first_row):
    with pytest.raises(UserError, match=rf"dataset\.{next(iter(options))}"):
        read(text)
    series = read(text, **options)
    assert str(series.step) == step
    np.testing.assert_array_equal(series.values[0], first_row)


TEN = csv(hours(10))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "empty"),
        ("date,a\n", {}, "no rows of numbers"),
        ("Title\n\n" + TEN.replace("4.5", "about 4"), {}, "line 8, column 'a': 'about 4'"),
        (TEN.replace("4.5", "4,5"), {}, "line 6 has more cells"),
        (csv(hours(500)).replace("450.5", "450,5"), {}, "line 452 has more cells"),
        (TEN.replace("2024-01-01 04", "2024-13-45 04"), {}, "line 6, column 'date'"),
        (TEN.replace("2024-01-01 04:00:00", ""), {}, "line 6 has values but no time"),
        (TEN.replace("2024-01-01 04", "2042-01-01 04"), {}, "Check that date"),
        (TEN.replace("04:00:00", "04:00:00+02:00"), {}, "UTC offset"),
        (csv(["13/01/2024", "14/01/2024", "01/15/2024"]), {}, "line 4, column 'date'"),
        (TEN, {"time": "dat"}, "Did you mean 'date'"),
        (TEN, {"timezone": "Europe/Berln"}, "Did you mean 'Europe/Berlin'"),
        (TEN, {"step": "often"}, "not a step"),
        (TEN, {"drop": "a"}, "no column of numbers"),
        (b"\x89PNG\0\0\0\r\x81\x8d" * 9, {}, "dataset.encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 35 else "",
)
def test_a_faulty_file_is_refused_with_the_place(read, text, options, message):
    with pytest.raises(UserError, match=re.escape(message)):
        read(text, **options)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.csv.gz", "a.zip", "a.xls"])
def test_a_wrong_file_ending_is_a_user_error(read, name):
    with pytest.raises(UserError, match=f"Cannot read .*{name}"):
        read(TEN, name)


def test_a_misspelt_path_gets_the_nearest_file(read, read_path, tmp_path):
    read(TEN, "load.csv")
    with pytest.raises(UserError, match=r"Did you mean 'load\.csv'"):
        read_path(tmp_path / "laod.csv")


def test_two_sheets_of_data_need_a_choice(read_path, tmp_path):
    with pd.ExcelWriter(tmp_path / "data.xlsx") as book:
        for year in (2023, 2024):
            pd.DataFrame({"a": year / 2}, hours(9)).to_excel(book, sheet_name=str(year))
    with pytest.raises(UserError, match=r"dataset\.sheet"):
        read_path(tmp_path / "data.xlsx")
    assert_column(read_path(tmp_path / "data.xlsx", sheet=2024), [1012] * 9)


def test_another_encoding_can_be_named(read):
    assert read(TEN.replace(",a", ",温度").encode("gbk"), encoding="gbk").columns == ("温度",)


@pytest.mark.parametrize(("limit", "value"), [("TEXT_BYTES", 200), ("COLUMNS", 1), ("CELLS", 15)])
def test_limits(read, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(UserError, match="limit"):
        read(gzip.compress(TEN.encode()), "data.csv.gz")
