"""Reports on a user's data: backtests, panels, updates, chosen lookbacks and quantiles."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from editing import cells
from running import folders, frame, result, results

import tsbench

DATA = "dataset.path=data.csv horizon=8"
PAIR = f"-m {DATA} lookback=24 model=naive,seasonal_naive refit=false"


@pytest.fixture(autouse=True)
def data(cli):
    frame(300).to_csv("data.csv")


def write_panel(last_series_rows=300):
    long = frame(300).melt(ignore_index=False, var_name="id")
    long[: 600 + last_series_rows].to_csv("data.csv")


def drawn(**options):
    """The points of each line in the forecast figure: the truth, then the forecasts."""
    (axes,) = tsbench.report(figure="forecast", **options).axes
    return [line.get_xydata() for line in axes.lines]


def test_own_data_is_shown_in_its_units_beside_seasonal_naive_and_a_benchmark_as_before(cli):
    cli(f"{PAIR} backtest.origins=3 dataset.target=load")
    naive, seasonal = cells(cli)
    load = frame(300).load.to_numpy()
    assert naive["seasonal_naive_original_mae"] == pytest.approx(
        np.abs(load[-24:] - load[-48:-24]).mean(), 1e-4
    )
    assert naive["seasonal_naive_mase"] == pytest.approx(seasonal["mase"], 1e-4)
    cli("model=naive lookback=24 horizon=8 dataset.rows=600")
    own, benchmark = cli("report format=markdown").out.split("synthetic")
    assert "seasonal naive (reference)" in own and "† Higher MASE than seasonal naive: naive" in own
    assert "MAE (orig.)" in own and "MSE" not in own
    assert "MSE" in benchmark and "MASE" not in benchmark
    assert "MASE" not in cli("report metrics=[mse]").out


def test_backtests_are_never_ranked_together(cli):
    cli(f"{PAIR} backtest.origins=3 backtest.stride=4,8")
    for layout in ("", "columns=backtest.origins", "layout=paper"):
        found = cells(cli, layout)
        assert sorted(cell["mase_rank"] for cell in found) == [1, 1, 2, 2]
    assert "(last 3 origins, stride 4)" in cli("runs").out


def test_a_backtest_without_origins_has_only_validation_errors(cli):
    cli(f"{PAIR} backtest.origins=0")
    assert "validated on the last rows: validation errors" in cli("report significance=true").out
    cli("report split=test", fails="backtest.origins=0")
    cli(PAIR)
    assert "No test score (backtest.origins=0;" in cli("report").out


def test_significance_counts_origins_that_do_not_overlap_as_independent(cli):
    cli(f"{PAIR} backtest.origins=6 backtest.gap=0,1")
    naive = [cell for cell in cells(cli, "significance=true") if cell["model"] == "naive"]
    assert [("gap 1" in cell["table"], cell["mae_test"]) for cell in naive] == [
        (False, "tested"),
        (True, "too few"),
    ]


def test_a_panels_stored_forecast_is_that_of_its_last_series_after_the_gap(cli):
    write_panel()
    cli(f"{DATA} lookback=24 model=naive backtest.origins=3 backtest.gap=2")
    last = frame(300)[result()["data"]["targets"][-1]].to_numpy()
    truth, forecast = drawn(window="first")
    np.testing.assert_allclose(truth[-8:], np.c_[3:11, last[-24:-16]], 1e-4)
    np.testing.assert_allclose(forecast, np.c_[3:11, np.full(8, last[-27])], 1e-4)
    np.testing.assert_allclose(drawn(window=2, column="load")[0][-8:, 1], frame(300).load[-8:], 1e-4)


def test_the_page_of_a_panel_whose_last_series_has_ended_says_so(cli):
    write_panel(last_series_rows=250)
    cli(f"{DATA} lookback=24 model=naive backtest.origins=3")
    cli("report significance=true out=page.html")
    assert "Name another with column=" in Path("page.html").read_text("utf-8")


def test_a_chosen_lookback_is_named_as_such_and_drawn_at_its_length(cli):
    cli(f"{DATA} model=seasonal_naive lookback=auto")
    chosen, longest = result()["lookback"], result()["data"]["lookback"]
    assert chosen < longest and tsbench.results()["lookback"].tolist() == [chosen]
    assert f"lookback chosen up to {longest}" in cli("report").out
    assert f"Lookback chosen up to {longest}." in cli("report layout=paper").out
    assert len(drawn()[0]) == chosen + 8


def test_an_update_has_a_table_of_its_own(cli):
    cli(f"{DATA} lookback=24 model=naive")
    frame(340).to_csv("data.csv")
    cli(f"update run={folders()[0]}")
    assert sorted("new rows 301 to 340" in cell["table"] for cell in cells(cli, "significance=true")) == [
        0,
        1,
    ]


def test_quantile_scores_are_ranked_only_at_the_same_levels(cli):
    cli(f"{PAIR} quantiles=[0.1,0.9],[0.4,0.6]")
    cli(f"{DATA} lookback=24 model=naive")
    report = json.loads(cli("report metrics=[wql,coverage_gap] format=json").out)
    ranks = pd.Series([cell["wql_rank"] for cell in report["cells"]])
    assert sorted(ranks.dropna()) == [1, 1, 2, 2]
    (notes,) = report["notes"].values()
    assert any("same known inputs and quantiles" in note for note in notes)
    assert any("needs a run with quantiles" in note for note in notes)


def test_a_searched_model_and_its_update_reach_the_page_and_the_tracker(cli):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    write_panel()
    cli(f"{DATA} model.seconds=1 backtest.origins=2 trainer.tensorboard=true")
    frame(320).melt(ignore_index=False, var_name="id").to_csv("data.csv")
    cli("update run=outputs trainer.tensorboard=true")
    cli("report significance=true cost=true out=page.html")
    page = Path("page.html").read_text("utf-8")
    assert "lookback chosen up to" in page and "new rows 301 to 320" in page
    assert "is damaged" not in page and page.count("In original units; at most") == 2
    for folder, record in zip(folders(), results(), strict=True):
        (logged,) = (
            events.EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("test.original.mase")
        )
        assert logged.value == pytest.approx(record["test"]["original"]["mase"])
