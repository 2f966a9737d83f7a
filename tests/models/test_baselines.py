"""The models that fit without gradients, each against the library or the formula behind it."""

import shutil
import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from building import SHAPE, tiny
from running import FILE, SMALL, folders, frame, result, results

import tsbench
from tsbench.models.contract import Shape, random_batch


def examples(seed, noise=0.5, size=200):
    batch = random_batch(SHAPE, size, seed=seed)
    noise = noise * torch.randn(
        size, SHAPE.horizon, SHAPE.channels, generator=torch.Generator().manual_seed(99 + seed)
    )
    return [(batch, 0.7 * batch.history[:, -SHAPE.horizon :] + 0.2 + noise)]


def fitted(train, val, **overrides):
    model = tiny(**overrides).eval()
    with torch.no_grad():
        model.fit(train, val)
    return model


def centred(batch, target):
    x, y = (part.mT.flatten(0, 1).double().numpy() for part in (batch.history, target))
    level = x.mean(1, keepdims=True)
    return np.c_[x - level, np.ones(len(x))], y - level, level


@pytest.mark.parametrize("missing", [0, 0.1])
def test_ridge_equals_scikit_learn_fitted_on_the_observed_targets(missing):
    from sklearn.linear_model import Ridge

    ((batch, target),) = train = examples(0)
    target[torch.rand(target.shape, generator=torch.Generator().manual_seed(3)) < missing] = torch.nan
    forecast = fitted(train, examples(1), model="ridge", model__penalty=0.3)(batch).mT.flatten(0, 1)
    x, y, level = centred(batch, target)
    for step in (0, SHAPE.horizon - 1):
        seen = ~np.isnan(y[:, step])
        reference = Ridge(0.3 * len(x), fit_intercept=False).fit(x[seen], y[seen, step])
        np.testing.assert_allclose(forecast[:, step], reference.predict(x) + level[:, 0], atol=1e-4)


def test_ridge_takes_the_penalty_that_validation_prefers():
    train, val = examples(0, noise=3, size=20), examples(1, noise=3)

    def error(**penalty):
        return (fitted(train, val, model="ridge", **penalty)(val[0][0]) - val[0][1]).square().mean()

    assert error() < min(error(model__penalty=1e-5), error(model__penalty=100))


@pytest.mark.parametrize("order", [(2, 1, 1), (1, 0, 1), (0, 1, 1)])
def test_arima_equals_the_kalman_filter_of_statsmodels(order):
    from statsmodels.tsa.arima.model import ARIMA

    shape = Shape(lookback=20, horizon=7, channels=1, features=0)
    noise = np.random.default_rng(0).normal(size=401)
    series = pd.Series(noise[1:] + 0.5 * noise[:-1]).ewm(alpha=0.3).mean().to_numpy()
    model = tiny(shape, model="arima", **{f"model.{k}": v for k, v in zip("pdq", order, strict=True)}).model
    ar, ma = model.estimate(series)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        reference = ARIMA(series[-20:], order=order, trend="n").filter([*-ar[1:], *ma[1:], 1.0])
    np.testing.assert_allclose(series[-20:] @ model.predictor(ar, ma), reference.forecast(7), atol=1e-4)


@pytest.mark.parametrize("model", ["ridge", "arima", "lightgbm"])
def test_a_fitted_model_beats_naive_on_a_file_with_gaps_and_predicts_from_its_folder(cli, model):
    data = frame().assign(flat=1.0)
    data.iloc[5::17, 1] = np.nan
    data.to_csv("data.csv")
    cli(f"{FILE} model={model} dataset.target=load")
    assert result()["test"]["mse"] < 0.5 * result()["test"]["naive_mse"]
    future = tsbench.load(folders()[0]).predict()
    truth = 5000 + 300 * np.sin(np.arange(500, 508) * np.pi / 12)
    assert np.abs(future["load"] - truth).mean() < 80


def test_an_ensemble_is_weighted_on_validation_and_stands_alone(cli):
    cli(f"{SMALL} model=ensemble", fails="needs two or more finished runs")
    cli(f"-m {SMALL} model=naive,ridge,dlinear horizon=8,4 output_dir=members")
    cli(f"{SMALL} model=ensemble model.runs=members")
    members = {f: r for f, r in zip(folders("members"), results("members"), strict=True) if r["horizon"] == 8}
    assert result()["val"]["mse"] <= 1.001 * min(r["val"]["mse"] for r in members.values())
    assert "Weights over 3 runs" in result()["notes"][0]
    weights = torch.load(folders()[0] / "model.pt")["weights"]["model.weights"].tolist()
    expected = sum(
        w * tsbench.load(f).predict(level=None)["load"] for w, f in zip(weights, members, strict=True)
    )
    cli(f"{SMALL} model=ensemble model.runs=members/*-ridge-*", fails="has 1")
    shutil.rmtree("members")
    np.testing.assert_allclose(tsbench.load(folders()[0]).predict()["load"], expected, rtol=1e-4)
