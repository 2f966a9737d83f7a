"""What a run measures, and that nothing of the test rows reaches what it learns."""

import numpy as np
import pandas as pd
import pytest
import torch
from running import FILE, SMALL, TINY, folders, frame, numbers, result, results, stored
from sklearn import metrics

NAIVE = {
    "etth1": ("ETTh1.csv", [1.2944, 1.3249, 1.3299, 1.3351]),
    "etth2": ("ETTh2.csv", [0.4317, 0.5337, 0.5973, 0.5945]),
    "ettm1": ("ETTm1.csv", [1.2139, 1.2612, 1.2866, 1.3223]),
    "weather": ("weather.csv", [0.2591, 0.3092, 0.3764, 0.4652]),
    "exchange": ("exchange_rate.csv", [0.0811, 0.1671, 0.3057, 0.8101]),
}


@pytest.mark.parametrize("dataset", NAIVE)
def test_naive_gives_the_known_values_on_the_real_files(cli, real_data, dataset):
    file, expected = NAIVE[dataset]
    cli(f"-m model=naive dataset={dataset} horizon=96,192,336,720 {real_data(file)}")
    ours = [r["test"]["mse"] for r in sorted(results(), key=lambda r: r["horizon"])]
    assert ours == pytest.approx(expected, abs=5.1e-5)


def test_dlinear_reaches_its_published_score_with_default_settings(cli, real_data):
    cli(f"model=dlinear dataset=etth1 horizon=96 {real_data('ETTh1.csv')}")
    assert result()["test"]["mse"] <= 0.390


def test_every_ili_window_is_scored_whatever_the_batch(cli, real_data):
    cli(
        f"-m dataset=ili trainer.batch_size=7,32,128 trainer.max_epochs=0 {real_data('national_illness.csv')}"
    )
    assert [(r["lookback"], r["test"]["windows"]) for r in results()] == [(36, 170)] * 3
    for split in ("val", "test"):
        assert [r[split]["mse"] for r in results()] == pytest.approx(
            [result[split]["mse"] for result in results()[:1]] * 3, rel=1e-6
        )


def test_metrics_equal_scikit_learns_on_the_exported_forecasts(cli):
    data = frame()
    data.loc[data.index[[410, 450]], "temp"] = 0.0
    data.loc[data.index[[30, 420, 421]], "load"] = np.nan
    data.to_csv("data.csv")
    cli(FILE)
    cli(f"inspect run={folders()[0]} forecasts=all.csv.gz")
    table = pd.read_csv("all.csv.gz", parse_dates=["time", "origin"])
    assert len(table) == (100 - 8 + 1) * 8 * 3
    assert (table.time - table.origin == pd.to_timedelta(table.step, "h")).all()
    np.testing.assert_allclose(
        table.truth, data.stack().loc[list(zip(table.time, table.column, strict=True))], rtol=1e-12
    )

    table, train, test = table.dropna(), data[:350], result()["test"]
    spread = table.column.map(train.std(ddof=0))
    pairs = {
        "standardised": (table.truth / spread, table.forecast / spread),
        "original": (table.truth, table.forecast),
    }
    for scores, pair in zip((test, test["original"]), pairs.values(), strict=True):
        assert scores["mse"] == pytest.approx(metrics.mean_squared_error(*pair), rel=1e-5)
        assert scores["mae"] == pytest.approx(metrics.mean_absolute_error(*pair), rel=1e-5)
        assert scores["rmse"] == pytest.approx(metrics.root_mean_squared_error(*pair), rel=1e-5)
    nonzero = table[table.truth != 0]
    assert test["original"]["mape"] == pytest.approx(
        100 * metrics.mean_absolute_percentage_error(nonzero.truth, nonzero.forecast), rel=1e-4
    )
    scaled = (table.truth - table.forecast).abs() / table.column.map(train.diff(24).abs().mean())
    assert test["original"]["mase"] == pytest.approx(scaled.mean(), rel=1e-5)

    arrays, squared = np.load(folders()[0] / "scores.npz"), ((table.truth - table.forecast) / spread) ** 2
    for axis, key in (("window", table.origin), ("step", table.step), ("channel", table.column)):
        np.testing.assert_allclose(
            arrays[f"test_{axis}_mse"],
            squared.groupby(key, sort=False)
            .mean()
            .loc[sorted(set(key)) if axis != "channel" else list(data)],
            rtol=1e-4,
        )


def test_the_reference_errors_are_the_naive_models_own_and_losing_is_said(cli):
    ran = cli(f"-m {SMALL} model=dlinear,naive,seasonal_naive trainer.max_epochs=0")
    untrained, naive, seasonal = (r["test"] for r in results())
    assert (untrained["naive_mse"], untrained["seasonal_naive_mse"]) == pytest.approx(
        (naive["mse"], seasonal["mse"])
    )
    assert "Higher MSE than" in ran.out


@pytest.mark.parametrize("gappy", [False, True])
@pytest.mark.parametrize("model", ["dlinear profile=true", f"informer {TINY} dataset.known=temp"])
def test_altering_the_test_rows_changes_nothing_that_was_learned(cli, model, gappy):
    data = frame()
    if gappy:
        data.iloc[[0, 1, 100, 349, 398, 399, 400], 1] = np.nan
    for name in ("original", "altered"):
        data.to_csv("data.csv")
        cli(f"{FILE} model={model} output_dir={name}")
        data.iloc[400:] *= -30
    first, second = stored("original"), stored("altered")
    for key in ("weights", "mean", "std", "half_widths"):
        torch.testing.assert_close(first[key], second[key], atol=0, rtol=0)
    assert result("original")["val"] == result("altered")["val"]
    assert result("original")["test"]["mse"] != result("altered")["test"]["mse"]


def test_without_score_test_the_test_split_is_neither_scored_nor_shown(cli, monkeypatch):
    hidden = cli(f"{SMALL} score_test=false")
    assert "test" not in result()
    assert "test" not in hidden.out
    assert not [name for name in np.load(folders()[0] / "scores.npz") if name.startswith("test")]
    cli(f"{SMALL} output_dir=direct")
    monkeypatch.setattr("tsbench.runs.execute._trained", None)  # the weights are reused
    assert "test" in cli(SMALL).out
    assert numbers() == numbers("direct")
    assert cli(f"{SMALL} score_test=false").out == hidden.out


@pytest.mark.parametrize(
    ("overrides", "columns", "targets"),
    [
        ("", ["small", "load", "temp"], ["small", "load", "temp"]),
        ("features=S", ["temp"], ["temp"]),
        ("features=MS", ["small", "load", "temp"], ["temp"]),
        ("dataset.target=load", ["small", "load", "temp"], ["load"]),
    ],
)
def test_feature_modes(cli, overrides, columns, targets):
    data = frame()
    data.to_csv("data.csv")
    ran = cli(f"{FILE} model=naive {overrides}")
    assert (result()["data"]["columns"], result()["data"]["targets"]) == (columns, targets)
    assert ("does not read the other columns" in ran.err) == (columns != targets)
    values = (data[targets] / data[targets][:350].std(ddof=0)).to_numpy()
    expected = np.mean([(values[t : t + 8] - values[t - 1]) ** 2 for t in range(400, 493)])
    assert result()["test"]["mse"] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("split", "borders"),
    [
        ("", [63, 72, 90]),
        ("dataset.split=7:2:1", [63, 81, 90]),
        ("dataset.split=[0.6,0.2,0.2]", [54, 72, 90]),
    ],
)
def test_splits(cli, split, borders):
    frame(90).to_csv("data.csv")
    cli(f"{FILE} model=naive {split}")
    assert result()["data"]["borders"] == borders


@pytest.mark.parametrize(
    ("rows", "horizon", "message"),
    [
        (5000, 549, "validation split has 500 rows and needs 549"),
        (99, 96, "training split has 69 rows and needs"),
    ],
)
def test_too_few_rows_name_the_split_and_the_counts(cli, rows, horizon, message):
    frame(rows).to_csv("data.csv")
    cli(f"dataset=file dataset.path=data.csv dataset.benchmark=true horizon={horizon}", fails=message)


@pytest.mark.parametrize(
    "model", ["dlinear norm=dain", f"nonstationary {TINY}", f"patchtst {TINY} norm=revin"]
)
def test_constant_columns_and_flat_windows_give_finite_results(cli, model):
    data = frame().assign(constant=0.1, zero=0.0)
    data.iloc[200:440, 1] = 7.0
    data.to_csv("data.csv")
    cli(f"{FILE} model={model}")
    assert stored()["std"][0, -2:].tolist() == [1, 1]
    assert result()["test"]["mse"] < 10


def test_the_profile_is_the_training_rows_mean_by_phase(cli):
    data = frame()[5:]
    data.to_csv("data.csv")
    cli(f"{FILE} model=naive profile=true")
    train = data[: result()["data"]["borders"][0]]
    expected = ((train - train.mean()) / train.std(ddof=0)).groupby(train.index.hour).mean()
    np.testing.assert_allclose(stored()["weights"]["profile.means"].T, expected, atol=1e-5)


def test_calibration_on_wide_data_keeps_evenly_spaced_windows(cli, monkeypatch):
    monkeypatch.setattr("tsbench.evaluation.intervals._MAX_KEPT_ERRORS", 1)
    data = frame(4000)
    data.to_csv("data.csv")
    cli(f"{FILE} model=naive features=S trainer.batch_size=5")
    values = (data.temp / data.temp[:2800].std(ddof=0)).to_numpy()
    errors = np.sort([np.abs(values[t : t + 8] - values[t - 1]) for t in range(2800, 3193, 4)], axis=0)
    assert len(errors) == 99
    np.testing.assert_allclose(stored()["half_widths"][:, 0], errors[[79, 89, 94]], atol=1e-5)
