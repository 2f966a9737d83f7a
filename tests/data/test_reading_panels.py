"""Many series in one file: long, a series a row, or in lists."""

import gzip
import io
import json
import re

import numpy as np
import pandas as pd
import pytest

from tsbench.commands.describe import describe
from tsbench.data.reading import from_frame, text
from tsbench.errors import UserError

NAN = np.nan
DAYS = pd.date_range("2024-01-01", periods=200)


def series_of(panel, column=0):
    parts = np.split(panel.values[:, column], panel.series.offsets[1:-1])
    return {name: part.tolist() for name, part in zip(panel.series.ids, parts, strict=True)}


def assert_series(panel, expected, starts=None):
    assert list(series_of(panel)) == list(expected)
    np.testing.assert_equal(series_of(panel), expected)
    assert panel.series.starts.tolist() == (starts or [0] * len(expected))


@pytest.fixture
def save(read_panel, tmp_path):
    def save_and_read(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_panel(tmp_path / name, **options)

    return save_and_read


def ragged(seed):
    random = np.random.default_rng(seed)
    parts = [
        pd.DataFrame({"store": f"{n:03}", "date": DAYS[random.integers(40) : 200 - random.integers(40)]})
        for n in range(4)
    ]
    frame = pd.concat(parts).sample(frac=0.95, random_state=seed)
    return frame.assign(a=random.normal(size=len(frame)).round(3), b=random.normal(size=len(frame)).round(3))


@pytest.mark.parametrize("seed", range(4))
def test_the_block_is_what_pandas_pivots(save, monkeypatch, seed):
    monkeypatch.setattr(text, "_LARGE_BYTES", 10**9 * (seed % 2))
    frame = ragged(seed)
    panel = save(frame.to_csv(index=False)) if seed else save(frame.to_parquet(index=False), "a.parquet")
    expected = frame.pivot(index="date", columns="store").asfreq("D")
    expected.columns = [f"{store}/{what}" for what, store in expected.columns]
    block = panel.block()
    assert block.times.tolist() == expected.index.tolist() and sorted(block.columns) == sorted(expected)
    np.testing.assert_array_equal(block.values, expected[list(block.columns)])
    spans = frame.groupby("store", sort=False).date.agg(lambda days: (days.max() - days.min()).days + 1)
    assert panel.series.lengths.tolist() == spans.tolist()


def test_series_without_a_common_span(save):
    rows = [
        f"{name},{day:%F},{n}.5" for name, at in (("a", 0), ("b", 150)) for n, day in enumerate(DAYS[at:][:3])
    ]
    assert_series(
        save("\n".join(["item_id,date,v", *rows])), {name: [0.5, 1.5, 2.5] for name in "ab"}, [0, 150]
    )


def test_a_long_file_without_times_is_read_in_order(save):
    panel = save("series,v\na,1.5\nb,7.5\na,2.5\nb,8.5\na,3.5\n")
    assert_series(panel, {"a": [1.5, 2.5, 3.5], "b": [7.5, 8.5]})
    assert panel.times is None and panel.integer_time is None


def test_each_series_has_both_autumn_hours():
    local = pd.date_range("2024-10-26", periods=60, freq="h", tz="Europe/Berlin")
    frame = pd.DataFrame({"site": np.repeat([*"ab"], 60), "time": [*local.tz_localize(None)] * 2})
    panel = from_frame(frame.assign(v=np.arange(120) / 2), label="", timezone="Europe/Berlin")
    np.testing.assert_array_equal(panel.values[:, 0], np.arange(120) / 2)


def sales():
    counts = np.random.default_rng(0).poisson([[20], [20], [0.25]], (3, 200)).astype(float)
    counts[2, 0], counts[2, 150:] = 1, 0
    frame = pd.DataFrame({"item": np.repeat([*"abc"], 200), "date": [*DAYS] * 3, "n": counts.ravel()})
    return counts, frame[frame.n > 0]


def test_days_without_a_sale_need_a_meaning():
    counts, frame = sales()
    with pytest.raises(UserError, match=r"dataset\.absent=zero.*dataset\.absent=missing"):
        from_frame(frame, label="")
    assert_series(from_frame(frame, label="", absent="zero"), dict(zip("abc", counts.tolist(), strict=True)))
    unknown = series_of(from_frame(frame, label="", absent="missing"))["c"]
    np.testing.assert_equal(unknown, [count or NAN for count in np.trim_zeros(counts[2])])


def test_one_item_with_days_without_a_sale():
    counts, frame = sales()
    alone = frame[frame.item == "c"].drop(columns="item")
    with pytest.raises(UserError, match=r"dataset\.absent=zero"):
        from_frame(alone, label="", step="1D")
    zeros = from_frame(alone, label="", step="1D", absent="zero")
    np.testing.assert_array_equal(zeros.values[:, 0], np.trim_zeros(counts[2]))


def test_zeros_stop_before_the_future_and_spare_known_inputs(save):
    rows = ["a,1,2,5", "a,3,4,6", "a,4,,7", "b,1,3,8", "b,2,1,9"]
    content = "\n".join(["unique_id,ds,y,price", *(re.sub(",", ",2024-01-0", row, count=1) for row in rows)])
    panel = save(content, absent="zero", known=["price"])
    assert_series(panel, {"a": [2, 0, 4, NAN], "b": [3, 1, 0]})
    np.testing.assert_equal(series_of(panel, 1), {"a": [5, NAN, 6, 7], "b": [8, 9, NAN]})


def test_m4_with_lines_that_end_early(save):
    panel = save("V1,V2,V3,V4,V5\nH1,1,2\nH2,3,,5,6\nH3,7,8,9,\n")
    assert_series(panel, {"H1": [1, 2], "H2": [3, NAN, 5, 6], "H3": [7, 8, 9]})
    assert (panel.columns, panel.times, len(panel.notes)) == (("value",), None, 1)


@pytest.mark.parametrize(
    "content",
    [
        "v1,v2,v3,v4\n007,1,2,3\nB,4,5,6\n",
        "V1,V2,V3,V4\n007,１,2,3\nB,4,5,6\n",
        "V4,V3,V2,V1\n3,2,1,007\n6,5,4,B\n",
        "V1,V2,V3,V4,remark\n007,1,2,3,ok\nB,4,5,6,late\n",
        "sku,30.01.2020,31.01.2020,01.02.2020\n007,1,2,3\nB,4,5,6\n",
        "sku,43831,43832,43833\n007,1,2,3\nB,4,5,6\n",
        "sku,20200130,20200131,20200201,20200202,20200203,total\n007,1,2,3,,,6\nB,4,5,6,,,15\n",
    ],
    ids=["lower case", "wide digit", "reversed", "remark", "dotted dates", "serial dates", "compact dates"],
)
def test_other_ways_to_write_a_series_a_row(save, content):
    assert_series(save(content), {"007": [1, 2, 3], "B": [4, 5, 6]})


M5 = """id,item_id,dept_id,store_id,d_1914,d_1915,d_1916
A_CA,A,FOODS,CA,0,2,1
A_TX,A,FOODS,TX,3,0,0
B_CA,B,HOBBIES,CA,0,0,5
"""


def test_m5_with_attributes(save):
    panel = save(M5, used=["dept_id"])
    assert_series(panel, {"A_CA": [0, 2, 1], "A_TX": [3, 0, 0], "B_CA": [0, 0, 5]})
    assert panel.categories == {"dept_id": ("FOODS", "HOBBIES")}
    assert panel.values[:, 1].tolist() == [0] * 6 + [1] * 3
    assert panel.integer_time.first.tolist() == [1914] * 3
    assert save(M5, drop="id").series.ids == ("A/CA", "A/TX", "B/CA")
    assert save(M5, series_id=["store_id", "item_id"], series="TX/A").values[:, 0].tolist() == [3, 0, 0]


@pytest.mark.parametrize("year", ["{0}", "{0} [YR{0}]"])
def test_world_bank(save, year):
    years = ",".join(f'"{year.format(n)}"' for n in range(2000, 2004))
    panel = save(
        '\ufeff"Data Source","World Development Indicators",\n\n"Last Updated Date","2024-06-28",\n\n'
        f'"Country Name","Country Code","Indicator Name",{years},\n'
        '"Aruba","ABW","GDP, total","","1.5","2.5","3.5",\n"Nowhere","NOW","GDP, total","","","","",\n'
        '"Korea, Rep.","KOR","GDP, total","4.5","5.5","6.5","",\n"Chad","TCD","GDP, total","1","2","3","4",\n'
    )
    assert_series(
        panel, {"Aruba": [1.5, 2.5, 3.5], "Korea, Rep.": [4.5, 5.5, 6.5], "Chad": [1, 2, 3, 4]}, [1, 0, 0]
    )
    assert panel.times.year.tolist() == [2000, 2001, 2002, 2003]


def test_eurostat_with_flags_and_the_newest_first(save):
    panel = save(
        "freq,unit,geo\\TIME_PERIOD\t2020-Q4 \t2020-Q3 \t2020-Q2 \t2020-Q1 \n"
        "Q,PC,AT\t4.5 p\t3.5 \t2.5 \t1.5 \nQ,PC,BE\t8.5 ep\t: c\t6.5 \t: \nQ,PC,CZ\t1 \t2 \t3 \t4 b\n",
        "data.tsv",
    )
    expected = {"Q,PC,AT": [1.5, 2.5, 3.5, 4.5], "Q,PC,BE": [6.5, NAN, 8.5], "Q,PC,CZ": [4, 3, 2, 1]}
    assert_series(panel, expected, [0, 1, 0])
    assert str(panel.step) == "3 months"


def test_dates_across_a_sheet_and_a_frame(read_panel, tmp_path):
    frame = pd.DataFrame(np.arange(12).reshape(3, 4) / 2, pd.Index([*"abc"], name="sku"), DAYS[:4])
    frame.to_excel(tmp_path / "data.xlsx")
    for panel in (read_panel(tmp_path / "data.xlsx"), from_frame(frame, label="")):
        assert_series(panel, dict(zip("abc", frame.to_numpy().tolist(), strict=True)))
        assert panel.times.tolist() == DAYS[:4].tolist()


GRID = pd.DataFrame(np.arange(120).reshape(12, 10) + 0.5, [f"r{n}x" for n in range(12)])
YEARS_BY_MONTH = GRID.set_axis(pd.date_range("2020", periods=12, freq="MS").strftime("%b")).rename(
    columns=lambda n: 2000 + n
)


def arrays(**named):
    np.savez(buffer := io.BytesIO(), **named)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "name", "values"),
    [
        (GRID.add_prefix("s").to_csv(), "a.csv", GRID),
        (GRID.to_csv(header=False), "a.csv", GRID),
        (GRID.rename(columns=lambda n: n + 1).to_csv(index_label="name"), "a.csv", GRID),
        (YEARS_BY_MONTH.to_csv(), "a.csv", GRID),
        (arrays(data=GRID.T), "a.npz", GRID.T),
    ],
    ids=["numbered", "headerless", "counted", "years by month", "npz"],
)
def test_an_unclear_layout_is_refused_and_either_answer_works(save, content, name, values):
    with pytest.raises(UserError, match=r"dataset\.layout=rows.*dataset\.layout=columns"):
        save(content, name)
    np.testing.assert_array_equal(save(content, name, layout="columns").values, values)
    np.testing.assert_array_equal(save(content, name, layout="rows").block().values, values.T)


def test_rows_without_a_header_or_names(save):
    content = "1.5,2.5\n3.5,4.5,5.5,6.5\n7.5,8.5,9.5\n"
    assert_series(
        save(content, layout="rows"), {"0": [1.5, 2.5], "1": [3.5, 4.5, 5.5, 6.5], "2": [7.5, 8.5, 9.5]}
    )


def test_rows_with_one_name_are_refused(save):
    content = "sku,shop,2020,2021,2022\na,7,1.5,2.5,3.5\na,9,4.5,5.5,6.5\n"
    with pytest.raises(UserError, match=r"line 3 .*dataset\.series_id"):
        save(content)
    assert save(content, series_id=["sku", "shop"]).series.ids == ("a/7", "a/9")


def test_layout_long_takes_the_only_text_column(save):
    content = "who,v\n" + "x,1.5\n" * 3 + "z,2.5\n" * 2
    assert save(content).series is None
    assert_series(save(content, layout="long"), {"x": [1.5] * 3, "z": [2.5] * 2})


TSF = """@attribute series_name string
@attribute state string
@attribute start_timestamp date
@frequency monthly
@data
T1:NSW:2019-11-01 00-00-00:1,?,3
T2:VIC:2020-01-01 00-00-00:4,5
"""


def test_tsf_with_own_starts(save):
    panel = save(gzip.compress(TSF.encode()), "a.tsf.gz", used=["state"])
    assert_series(panel, {"T1": [1, NAN, 3], "T2": [4, 5]}, [0, 2])
    assert panel.times.tolist() == pd.date_range("2019-11", periods=4, freq="MS").tolist()
    assert panel.values[:, 1].tolist() == [0, 0, 0, 1, 1]
    assert_series(save(TSF, "a.tsf", time=False), {"T1": [1, NAN, 3], "T2": [4, 5]})


def test_gluonts_with_features(save):
    records = [
        {"start": "2020-01-01 05:00", "target": [1, "NaN", 3], "feat_dynamic_real": [[7, 8, 9, 6]]},
        {"start": "2020-01-01 06:00", "target": [None, 5.5], "feat_dynamic_real": [[1, 2, 3]]},
    ]
    content = "\n".join(json.dumps(record | {"feat_static_cat": [n]}) for n, record in enumerate(records))
    assert save(content, "a.json", step="H").columns == ("target",)
    panel = save(content, "a.json", step="H", known=["feat_dynamic_real_0", "feat_static_cat_0"])
    assert_series(panel, {"0": [1, NAN, 3, NAN], "1": [NAN, 5.5, NAN]}, [0, 1])
    assert panel.values[:, 1:].T.tolist() == [[7, 8, 9, 6, 1, 2, 3], [0, 0, 0, 0, 1, 1, 1]]


def test_fev_with_a_list_of_times(save):
    frame = pd.DataFrame(
        {
            "id": ["007", "008"],
            "timestamp": [DAYS[:3].to_numpy(), DAYS[1:3].to_numpy()],
            "target": [[1.0, 2, 3], [4.0, 5]],
            "event": [["", "fair", None], ["ball", ""]],
        }
    )
    panel = save(frame.to_parquet(), "a.parquet", known=["event"])
    assert_series(panel, {"007": [1, 2, 3], "008": [4, 5]}, [0, 1])
    assert panel.categories == {"event": ("ball", "fair")}
    np.testing.assert_array_equal(panel.values[:, 1], [NAN, 1, NAN, 0, NAN])


def test_npz(save):
    cube = np.arange(60).reshape(10, 3, 2) / 2
    np.testing.assert_array_equal(save(arrays(data=cube), "a.npz").block().values, cube.reshape(10, 6))
    np.testing.assert_array_equal(save(arrays(data=cube), "a.npz", columns=0).block().values, cube[:, :, 0])
    dated = save(arrays(date=DAYS[:10].to_numpy(), load=cube[:, 0, 0]), "a.npz")
    assert (dated.columns, dated.times[-1]) == (("load",), DAYS[9])
    two = arrays(x=cube[:, 0], adjacency=np.eye(2))
    with pytest.raises(UserError, match=r"dataset\.sheet=x"):
        save(two, "a.npz")
    np.testing.assert_array_equal(save(two, "a.npz", sheet="x").values, cube[:, 0])


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (arrays(data=np.array([{}, {}])), "a.npz"),
        (arrays(), "a.npz"),
        ("a,b\n1,2\n", "a.npz"),
        ("[1, 2]", "a.json"),
        ('{"target": [1, 2', "a.jsonl"),
        ('{"target": []}', "a.jsonl"),
        ('{"target": {"a": 1}}', "a.jsonl"),
        ('{"feat_static_cat": [1]}', "a.jsonl"),
        (TSF.replace(":VIC", ""), "a.tsf"),
        (TSF.replace("monthly", "often"), "a.tsf"),
        (TSF.replace("4,5", "4,five"), "a.tsf"),
        (M5.replace("3,0,0", "3,x,0"), "a.csv"),
    ],
    ids=lambda value: "",
)
def test_a_damaged_file_is_a_user_error(save, content, name):
    with pytest.raises(UserError, match="Cannot read"):
        save(content, name)


def test_describe_measures_each_series_over_its_own_span(tmp_path):
    frame = ragged(0)
    panel = from_frame(frame, label="mine")
    result = json.loads(describe(panel, (100, 120, 150), format="json", plot=str(tmp_path / "a.svg")))
    assert (result["rows"], result["columns"]) == (len(panel.times), list(panel.block().columns))
    for store, rows in frame.groupby("store"):
        assert result["mean"][f"{store}/b"] == pytest.approx(rows.b.mean())
        assert result["series"][store]["first"] == rows.date.min().isoformat()
        assert result["missing"][f"{store}/a"] == result["series"][store]["rows"] - len(rows)
    assert "4 of " in describe(panel, (100, 120, 150), format="table", plot=None)
