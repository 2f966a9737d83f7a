"""Chronos and TimesFM against their libraries' own pipelines, and their runs."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from building import tiny
from checkpoints import LEVELS, MODEL_OF, STEPS, saved
from running import folders, frame, result, stored
from scipy import stats

import tsbench
from tsbench.evaluation.intervals import interpolated
from tsbench.models.contract import Shape, random_batch

KINDS = pytest.mark.parametrize("kind", MODEL_OF)
SHAPE = Shape(32, 10, channels=2, features=3, known=2)
SMALL = "lookback=24 horizon=8 dataset.rows=300"
BRIEFLY = "trainer.epoch_steps=12 trainer.max_epochs=2 trainer.lr=0.01"


@pytest.fixture
def build(tmp_path_factory):
    def model(kind, shape=SHAPE, **settings):
        checkpoint = saved(kind, tmp_path_factory)
        return tiny(shape, model=MODEL_OF[kind], model__checkpoint=checkpoint, **settings).eval()

    return model


@pytest.fixture
def words(tmp_path_factory):
    return lambda kind: f"model={MODEL_OF[kind]} model.checkpoint={saved(kind, tmp_path_factory)}"


def library_quantiles(kind, folder, series, steps):
    """[steps, levels] of one series."""
    if kind == "timesfm":
        from transformers import TimesFm2_5ModelForPrediction

        network = TimesFm2_5ModelForPrediction.from_pretrained(folder).requires_grad_(False)
        return network(past_values=[series], truncate_negative=False).full_predictions[0, :steps, 1:]
    from chronos import BaseChronosPipeline

    quantiles, _ = BaseChronosPipeline.from_pretrained(folder).predict_quantiles([series], steps, LEVELS)
    return quantiles[0].reshape(steps, -1)


def assert_close(found, expected):
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)


@KINDS
def test_quantiles_equal_the_librarys_on_the_rows_after_the_padding(kind, build, tmp_path_factory):
    model = build(kind, quantiles=[0.5], **{"model__joint": False} if kind == "chronos2" else {})
    batch = random_batch(SHAPE, 2)._replace(padding=torch.tensor([0, 13]))
    forecast = model.forecast(batch)
    for window, first in enumerate([0, 13]):
        series = batch.history[window, first:, 1]
        expected = library_quantiles(kind, saved(kind, tmp_path_factory), series, SHAPE.horizon)
        assert_close(torch.stack([forecast.quantiles[level][window, :, 1] for level in LEVELS], 1), expected)
        assert_close(forecast.point[window, :, 1], expected[:, 4])


def test_chronos2_reads_channels_and_known_inputs_as_its_pipeline_does(build, tmp_path_factory):
    model, batch = build("chronos2"), random_batch(SHAPE, 3)
    from chronos import BaseChronosPipeline

    pipeline = BaseChronosPipeline.from_pretrained(saved("chronos2", tmp_path_factory))

    def expected(columns):
        past, future = (
            {str(column): part[1, :, column].numpy() for column in columns}
            for part in (batch.past_features, batch.future_features)
        )
        inputs = {"target": batch.history[1].T.numpy(), "past_covariates": past, "future_covariates": future}
        return pipeline.predict_quantiles([inputs], SHAPE.horizon, [0.5])[1][0].T

    assert (expected([1, 2]) - expected([1])).abs().max() > 0.005  # five times the tolerance
    assert_close(model(batch)[1], expected([1, 2]))  # feature 0 is the calendar's
    batch.past_features[1, :, 2] = 0.0  # a holiday that the lookback has not met
    assert_close(model(batch)[1], expected([1]))


@KINDS
def test_past_its_own_horizon_the_median_is_fed_back_and_quantiles_are_not_its_own(kind, build):
    shape = Shape(32, STEPS + 5, 2, 0)
    batch, model = random_batch(shape, 2), build(kind, shape, quantiles=[0.1])
    forecast = model.forecast(batch)
    rest, history = Shape(32 + STEPS, 5, 2, 0), torch.cat([batch.history, forecast.point[:, :STEPS]], dim=1)
    assert_close(
        forecast.point[:, STEPS:], build(kind, rest)(random_batch(rest, 2)._replace(history=history))
    )
    assert not forecast.quantiles


@KINDS
@pytest.mark.parametrize("finetune", ["none", "all"])
def test_the_contract_holds(kind, finetune, words):
    tsbench.check_model(*words(kind).split(), f"model.finetune={finetune}")


def test_other_levels_are_exact_for_a_logistic_tail_and_never_cross():
    given = {level: torch.tensor(stats.logistic.ppf(level)) for level in (0.1, 0.3, 0.5, 0.7, 0.9)}
    found = interpolated(given, [0.01, 0.2, 0.5, 0.975])
    expected = [stats.logistic.ppf(0.01), (given[0.1] + given[0.3]) / 2, 0.0, stats.logistic.ppf(0.975)]
    np.testing.assert_allclose(found, expected, atol=1e-9)
    crossing = dict(zip(given, torch.tensor([2.0, 0.0, 1.0, 0.5, 3.0]), strict=True))
    assert interpolated(crossing, list(given)).tolist() == [0.0, 0.0, 1.0, 1.0, 3.0]


@pytest.mark.parametrize("protocol", ["test_stride=20", "backtest.origins=3 backtest.refit_every=2"])
def test_its_own_quantiles_are_scored_exported_and_predicted(cli, words, tmp_path_factory, protocol):
    load = frame(300)["load"]
    load.to_csv("data.csv")
    line = f"{words('bolt')} dataset.path=data.csv lookback=24 horizon=8 quantiles=[0.1,0.5,0.9] {protocol}"
    assert "pretrained" in cli(line).out
    assert stored()["weights"] == {}

    def expected(end):
        history = torch.tensor(load[:end].to_numpy()[-24:], dtype=torch.float32)
        found = library_quantiles("bolt", saved("bolt", tmp_path_factory), history, 8).numpy()
        return np.c_[found[:, :5].min(1), found[:, 4], found[:, 4:].max(1)]

    predicted = tsbench.load(folders()[0]).predict()
    np.testing.assert_allclose(predicted.filter(like="_q"), expected(load.index[-1]), rtol=1e-4)
    cli(f"inspect run={folders()[0]} forecasts=all.csv")
    table = pd.read_csv("all.csv")
    quantiles = np.concatenate([expected(origin) for origin in table["origin"].unique()])
    np.testing.assert_allclose(table[["q0.1", "q0.5", "q0.9"]], quantiles, rtol=1e-4)
    errors, levels = table[["truth"]].to_numpy() - quantiles, np.array([0.1, 0.5, 0.9])
    loss = 2 * np.maximum(levels * errors, (levels - 1) * errors).mean() / table["truth"].abs().mean()
    assert result()["test"]["original"]["wql"] == pytest.approx(loss, rel=1e-3)


def test_the_context_is_as_long_as_the_rows_allow_and_a_backtest_validates_on_few_windows(cli, words):
    frame(2600).to_csv("data.csv")
    cli(f"{words('timesfm')} dataset.path=data.csv horizon=4 backtest.origins=2 features=S output_dir=long")
    assert result("long")["settings"]["lookback"] == 2048
    assert 32 <= result("long")["val"]["windows"] <= 64
    cli(f"{words('bolt')} dataset.rows=300 horizon=8 test_stride=10")
    assert result()["settings"]["lookback"] == 210 - 8
    assert json.loads(cli("report format=json").out)["cells"][0]["pretrained"]


@KINDS
def test_tuning_the_head_stores_it_alone_and_leaves_the_checkpoint_as_it_is(cli, kind, words, build):
    batch = random_batch(SHAPE, 2)
    before = build(kind)(batch)
    cli(f"{SMALL} {words(kind)} test_stride=3 output_dir=zero")
    cli(f"{SMALL} {words(kind)} test_stride=3 model.finetune=head {BRIEFLY}")
    assert result()["val"]["mae"] < result("zero")["val"]["mae"]
    assert {name.split(".")[2][:8] for name in stored()["weights"]} == {"output_p"}
    assert build(kind)(batch).equal(before)


def test_tuning_all_weights_trains_its_own_quantiles_and_the_run_opens_again(cli, words):
    line = f"{SMALL} {words('chronos2')} quantiles=[0.1,0.9] test_stride=3"
    cli(f"{line} output_dir=zero")
    cli(f"{line} model.finetune=all {BRIEFLY}")
    assert result()["val"]["original"]["wql"] < result("zero")["val"]["original"]["wql"]
    assert any("encoder" in name for name in stored()["weights"])
    assert not any(name.startswith("spread") for name in stored()["weights"])
    tuned, zero = (tsbench.load(folders(place)[0]).predict() for place in ("outputs", "zero"))
    assert not np.allclose(tuned.iloc[:, 1], zero.iloc[:, 1], rtol=1e-3)


@pytest.mark.parametrize(("model", "other"), [("chronos", "timesfm"), ("timesfm", "bolt")])
def test_a_checkpoint_of_another_family_or_of_pickles_is_refused(
    cli, tmp_path, tmp_path_factory, model, other
):
    line = f"{SMALL} model={model} model.checkpoint="
    cli(line + saved(other, tmp_path_factory), fails="could not be loaded")
    from safetensors.torch import load_file

    own = tmp_path_factory.getbasetemp() / saved("bolt" if model == "chronos" else model, tmp_path_factory)
    (tmp_path / "config.json").write_bytes((own / "config.json").read_bytes())
    torch.save(load_file(own / "model.safetensors"), tmp_path / "pytorch_model.bin")
    cli(f"{line}{tmp_path}", fails="could not be loaded")
