"""One small table, saved in many ways. Each must give the values and times that it was made from."""

import gzip
import re

import numpy as np
import pandas as pd
import pytest

from tsbench.data.reading import from_frame

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {"load": RANDOM.uniform(0, 3000, 60).round(2), "temp °C": RANDOM.normal(0, 5, 60).round(1)},
    index=pd.date_range("2024-03-11 18:00", periods=60, freq="h", name="date"),
)
TIMES = FRAME.index
CLEAN = FRAME.to_csv(lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)


def with_times(**columns):
    return pd.concat([pd.DataFrame(columns), FRAME.reset_index(drop=True)], axis=1).to_csv(index=False)


def dated(pattern):
    return with_times(date=TIMES.strftime(pattern))


def spelt(number, **options):
    return FRAME.map(number).to_csv(**options)


def long_form():
    return FRAME.reset_index().melt("date", var_name="sensor")


TWINS = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": ("Title\n\n" + CLEAN).replace("\n", "\r"),
    "semicolons": FRAME.to_csv(sep=";"),
    "tabs": FRAME.to_csv(sep="\t"),
    "bars": FRAME.to_csv(sep="|"),
    "aligned with spaces": 'date  load "temp °C"\n' + re.sub(",", "   ", BODY.replace(" ", "T")),
    "space after separator": CLEAN.replace(",", ", "),
    "all quoted": FRAME.to_csv(quoting=1),
    "decimal comma": FRAME.to_csv(sep=";", decimal=","),
    "decimal comma in quotes": FRAME.to_csv(decimal=","),
    "thousands commas": spelt("{:,}".format),
    "thousands points": spelt(lambda x: f"{x:,}".translate(str.maketrans(",.", ".,")), sep=";"),
    "thousands spaces": spelt(lambda x: f"{x:,}".translate(str.maketrans(",.", "\xa0,")), sep=";"),
    "currency and brackets": spelt(lambda x: f"${x}" if str(x)[0] != "-" else f"(${-x})"),
    "percent and true minus": spelt(lambda x: f"{x}%".replace("-", "−")),
    "trailing minus": spelt(lambda x: f"{-x:g}-" if x < 0 else x),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": FRAME.to_csv(sep="\t").encode("utf-16"),
    "utf-16 without bom": CLEAN.encode("utf-16-le"),
    "latin-1": CLEAN.encode("latin-1"),
    "title rows": "Plant 7, March\nExported,2024-04-01\n\n" + CLEAN,
    "stray quote in the title": 'Flow, 5" pipe\n' + CLEAN,
    "group row above names": ",Power,Weather\n" + CLEAN,
    "units row": f"{HEADER}\nlocal,kW,deg\n{BODY}",
    "row of dashes": f"{HEADER}\n,-,-\n{BODY}",
    "name over two lines": CLEAN.replace("temp °C", '"temp\n°C"'),
    "blank rows": CLEAN.replace("\n2024-03-12 05", "\n\n  \n,,\n2024-03-12 05") + "\n,,\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "totals and footnote": CLEAN + "Total,9000,12\n\nSource: meter 2\n",
    "time in capitals": CLEAN.replace("date", "TIMESTAMP"),
    "time under any name": CLEAN.replace("date", "wann"),
    "time without a name": CLEAN.replace("date", ""),
    "time last": FRAME.assign(at=TIMES).to_csv(index=False),
    "date and time apart": with_times(Date=TIMES.strftime("%d/%m/%Y"), Time=TIMES.strftime("%H.%M.%S")),
    "date and clock with am": with_times(day=TIMES.date, clock=TIMES.strftime("%I:%M %p")),
    "date and hour": with_times(date=TIMES.date, hour=TIMES.hour),
    "date and hhmm": with_times(date=TIMES.strftime("%Y%m%d"), time=TIMES.strftime("%H%M")),
    "year month day hour": with_times(Year=TIMES.year, Month=TIMES.month, Day=TIMES.day, Hour=TIMES.hour),
    "day of year": with_times(YEAR=TIMES.year, DOY=TIMES.day_of_year, HR=TIMES.hour),
    "day first": dated("%d.%m.%Y %H:%M"),
    "month first": dated("%m/%d/%Y %I:%M:%S %p"),
    "two-digit year": dated("%d/%m/%y %H:%M"),
    "month name": dated("%d %b %Y %H:%M"),
    "intervals": dated("%d.%m.%Y %H:00 - %d.%m.%Y %H:59"),
    "compact": dated("%Y%m%d%H"),
    "midnight without a clock": CLEAN.replace(" 00:00:00", ""),
    "midnight as 24:00": CLEAN.replace("2024-03-12 00:00:00", "2024-03-11 24:00"),
    "serial dates": with_times(date=((TIMES - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D")).round(5)),
    "newest first": FRAME[::-1].to_csv(),
    "shuffled": FRAME.sample(frac=1, random_state=0).to_csv(),
    "every row twice": CLEAN + BODY,
    "text column": FRAME.assign(remark=["ok; fine", "checked, twice"] * 30).to_csv(),
    "row counter": with_times(No=range(1, 61), date=TIMES),
    "saved index": FRAME.reset_index().to_csv(),
    "long": long_form().to_csv(index=False),
    "long by time with a counter": long_form().sort_values("date", kind="stable").to_csv(),
}


def assert_is_the_frame(series, columns=tuple(FRAME.columns)):
    assert series.columns == columns
    np.testing.assert_array_equal(series.values, FRAME.to_numpy())
    assert series.times.tolist() == TIMES.tolist()
    assert str(series.step) == "1 hour"


@pytest.mark.parametrize("kind", TWINS)
def test_text_file(read, kind):
    assert_is_the_frame(read(TWINS[kind]))


def test_compressed(read, read_path, tmp_path):
    assert_is_the_frame(read(gzip.compress(CLEAN.encode("utf-16")), "DATA.CSV.GZ"))
    for ending in ("zip", "bz2", "xz"):
        FRAME.to_csv(tmp_path / f"data.csv.{ending}")
        assert_is_the_frame(read_path(tmp_path / f"data.csv.{ending}"))


def test_parquet(read):
    assert_is_the_frame(read(FRAME.to_parquet(), "data.parquet"))


def test_excel_with_a_notes_sheet_a_title_and_a_margin(read_path, tmp_path):
    with pd.ExcelWriter(tmp_path / "data.xlsx") as book:
        pd.DataFrame({"About": ["Meter readings"]}).to_excel(book, sheet_name="Notes", index=False)
        FRAME.to_excel(book, sheet_name="Data", startrow=2, startcol=1)
        book.sheets["Data"]["B1"] = "Plant 7"
    assert_is_the_frame(read_path(tmp_path / "data.xlsx"))


def test_no_header(read):
    assert_is_the_frame(read(BODY), ("1", "2"))


@pytest.mark.parametrize("header", [False, True, [0, 1]])
def test_no_time_column(read, header):
    series = read(FRAME.to_csv(index=False, header=header))
    np.testing.assert_array_equal(series.values, FRAME.to_numpy())
    assert series.times is None and series.columns == (tuple(FRAME.columns) if header is True else ("0", "1"))


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.rename_axis(None).to_period(),
        FRAME.reset_index()[::-1],
        FRAME.assign(date=TIMES),
        FRAME.astype("Float64"),
        FRAME.astype(str).set_axis(TIMES.astype(str)),
        long_form().astype({"sensor": "category"}).set_index(["sensor", "date"]),
    ],
    ids=["index", "periods", "column", "both", "nullable", "text", "long"],
)
def test_data_frame(frame):
    before = frame.copy()
    assert_is_the_frame(from_frame(frame, label="mine").block())
    pd.testing.assert_frame_equal(frame, before)


def test_notes_say_what_was_understood_and_left_out(read):
    frame = FRAME.assign(site="north", spare=np.nan)[::-1]
    assert read(frame.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y %H:%M")).notes == (
        "Read data.csv: 60 rows x 2 columns, every 1 hour "
        "(semicolon-separated, decimal comma, dates day first, time from 'date', newest first).",
        "Left out: 'site' (text), 'spare' (empty).",
    )


def test_every_digit_survives_the_slow_path(read):
    frame = pd.DataFrame({"a": np.random.default_rng(1).normal(size=60)}, index=TIMES)
    assert read(frame.to_csv() + "Total,none at all\n").fingerprint == read(frame.to_csv()).fingerprint
