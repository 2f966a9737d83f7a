"""The transform and the effect around a model, and the models that read each step's known inputs."""

import functools

import numpy as np
import pandas as pd
import pytest
import torch
from building import SHAPE, tiny
from scipy.special import boxcox

from tsbench.core.batch import Batch
from tsbench.data.calendar import calendar_features
from tsbench.layers.norms import RobustNorm
from tsbench.layers.transforms import TRANSFORMS
from tsbench.models.conformance import check_conformance
from tsbench.models.contract import Shape, random_batch
from tsbench.models.examples import windows_of

LOAD = Shape(48, 24, 1, 5, period=24, calendar="hour", seasons=(24,), known=1)
MEAN, DEVIATION = 18, 8  # of the temperature, in degrees
TREES = {"model": "lightgbm", "model.per_step": True, "model.trees": 40, "model.max_rows": 2500}


def demand(degrees, hour):
    """Heating and cooling, which count double by day."""
    return (1 + ((hour >= 8) & (hour < 20))) * ((degrees - MEAN) / 15) ** 2


@functools.cache
def load_examples():
    """Training, validation and test windows of a load that follows the temperature and a drifting level."""
    times, rng = pd.date_range("2020-01-01", periods=4000, freq="h"), np.random.default_rng(0)
    degrees = rng.uniform(0, 36, len(times))
    load = demand(degrees, times.hour.to_numpy()) + 0.01 * rng.normal(size=len(times)).cumsum()
    features = np.c_[calendar_features(times, "hour"), (degrees - MEAN) / DEVIATION]
    load, features = (torch.tensor(part).float().reshape(1, len(times), -1) for part in (load, features))
    rows = Batch(load, features, features[:, :0], torch.tensor([len(times)]))
    ((batch, target),) = windows_of(rows, load, LOAD)
    spans = slice(0, 3400), slice(3450, 3800), slice(3864, 3865)  # the last starts at midnight
    return [[(batch.map(lambda part, span=span: part[span]), target[span])] for span in spans]


@functools.cache
def fitted_effect():
    model = tiny(LOAD, model="ridge", covariates=True)
    model.fit(*load_examples()[:2])
    return model.effect.state_dict()


def trained(**overrides):
    model, (train, val, _) = tiny(LOAD, **overrides), load_examples()
    if model.effect is not None:
        model.effect.load_state_dict(fitted_effect())
    with torch.no_grad():
        model.eval().fit(train, val)
    if parameters := [p for p in model.parameters() if p.requires_grad]:
        optimizer, ((batch, target),) = torch.optim.Adam(parameters, 1e-3), train
        for chosen in torch.arange(640).mul(5).reshape(32, 20).T:
            optimizer.zero_grad()
            (
                model.train()(batch.map(lambda part, c=chosen: part[c])) - target[chosen]
            ).abs().mean().backward()
            optimizer.step()
    return model.eval()


@pytest.mark.parametrize(
    "overrides",
    [
        *({"model": name, "covariates": True} for name in ("timexer", "itransformer", "dlinear", "ridge")),
        {"model": "lightgbm", "covariates": True, "model.components": 2, "model.trees": 5},
        TREES | {"covariates": True},
        TREES | {"model.loss": "squared"},
    ],
    ids=str,
)
def test_fifteen_degrees_more_at_one_step_change_that_step_as_the_truth_does(overrides):
    model, ((batch, _),) = trained(**overrides), load_examples()[2]
    assert model.declares("reads_features")
    for hour, degrees in [(14, 18), (3, 18), (14, 3)]:
        forecasts = []
        for each in (degrees, degrees + 15):
            future = batch.future_features.clone()
            future[0, hour, -1] = (each - MEAN) / DEVIATION
            forecasts.append(model(batch._replace(future_features=future))[0, :, 0].detach())
        change = forecasts[1] - forecasts[0]
        assert change[hour] == pytest.approx(demand(degrees + 15, hour) - demand(degrees, hour), rel=0.25)
        assert change.abs().sort().values[-2] < 0.2


def test_the_effect_trains_with_a_gradient_model_only_and_untrained_models_have_none():
    moved = trained(model="dlinear", covariates=True).effect.state_dict()
    assert not moved["net.0.weight"].equal(fitted_effect()["net.0.weight"])
    assert not any(p.requires_grad for p in trained(model="ridge", covariates=True).parameters())
    assert not tiny(LOAD, model="seasonal_naive", covariates=True).declares("reads_features")
    assert not tiny(LOAD, model="ridge").declares("reads_features")


def test_refitting_an_effect_on_the_same_rows_repeats_it():
    model, (train, val, _) = trained(model="ridge", covariates=True), load_examples()
    model.effect.net[0].weight.zero_()
    model.refit(train, val)
    torch.testing.assert_close(model.effect.state_dict(), fitted_effect())


@pytest.mark.parametrize(
    "overrides",
    [
        {"model": "dlinear", "covariates": True, "transform": "asinh", "norm": "robust", "profile": True},
        {"model": "ridge", "model.exogenous": True, "transform": "log"},
        TREES | {"model.trees": 2},
    ],
    ids=str,
)
@pytest.mark.parametrize("shape", [SHAPE, Shape(1, 3, 2, 1, period=7, targets=(1,))], ids=["usual", "least"])
def test_the_parts_keep_the_contract(overrides, shape, monkeypatch):
    monkeypatch.setattr("tsbench.models.covariates._STEPS", 50)
    check_conformance(lambda seed: tiny(shape, **overrides, seed=seed))


@pytest.mark.parametrize(("name", "power", "offset"), [("log", 0, 0.1), ("sqrt", 0.5, 0)])
def test_log_and_sqrt_are_box_cox_above_the_floor_and_leave_other_channels(name, power, offset):
    mean, deviation, counts = 30, 20, np.array([0, 1, 30, 200.0])
    values = torch.tensor((counts - mean) / deviation).float()[:, None].repeat(1, 2)
    floor = torch.tensor([-mean / deviation, -torch.inf])
    transformed, unit = TRANSFORMS[name].apply(values, floor), (1 + offset) * mean
    expected = boxcox((counts + offset * mean) / unit, power) * unit / deviation
    np.testing.assert_allclose(transformed[:, 0], expected, atol=1e-4)
    torch.testing.assert_close(transformed[:, 1], values[:, 1])
    torch.testing.assert_close(TRANSFORMS[name].undo(transformed, floor), values)


def test_the_profile_is_fitted_and_removed_inside_the_transform():
    model = tiny(Shape(2, 2, 1, 0, period=2), model="naive", transform="asinh", profile=True)
    model.fit_profile(torch.tensor([[1.0, 4, 3, 8]]).sinh(), torch.arange(4))  # means of 2 and 6
    batch = random_batch(model.shape, 1)._replace(history=torch.tensor([[[0.0], [5]]]).sinh())
    torch.testing.assert_close(model(batch).flatten(), torch.tensor([1.0, 5]).sinh())


def test_a_model_sees_the_floor_on_its_own_scale():
    model, seen = tiny(model="naive", transform="log", norm="robust"), []
    model.model.register_forward_pre_hook(lambda _, given: seen.extend(given))
    batch = random_batch(SHAPE, 2)
    floor = torch.tensor([-0.5, -0.2, -torch.inf]).expand(2, 1, 3)
    model(batch._replace(history=batch.history.maximum(floor), floor=floor))
    torch.testing.assert_close(seen[0].floor[..., :2], seen[0].history.amin(1, keepdim=True)[..., :2])
    assert seen[0].floor[..., 2].isneginf().all()


def test_the_robust_norm_damps_a_spike_and_is_undone():
    history = torch.tensor([1.0, 2, 3, 4, 100]).reshape(1, 5, 1)
    normalised, reversal = RobustNorm()(history)
    np.testing.assert_allclose(
        normalised.flatten(), np.arcsinh(np.array([-2, -1, 0, 1, 97]) / 20.22), rtol=1e-5
    )
    torch.testing.assert_close(reversal.undo(normalised), history)


def noise_examples(shape, seed, draw):
    torch.manual_seed(seed)
    batch = random_batch(shape, 1000, seed=seed)
    return [(batch._replace(history=draw(batch.history.shape)), draw((1000, shape.horizon, shape.channels)))]


@pytest.mark.parametrize(("loss", "expected"), [("squared", 0.6), ("absolute", 0)])
def test_trees_forecast_the_mean_or_the_median_of_intermittent_demand(loss, expected):
    shape = Shape(24, 4, 1, 0)
    train, val, test = (
        noise_examples(shape, s, lambda size: 3.0 * (torch.rand(size) < 0.2)) for s in range(3)
    )
    model = tiny(shape, **TREES, model__loss=loss).eval()
    model.fit(train, val)
    assert model(test[0][0]).mean() == pytest.approx(expected, abs=0.08)


def test_trees_read_past_inputs_and_not_the_padding():
    shape = Shape(8, 2, 2, 0, targets=(0,))
    train, val, ((batch, target),) = examples = [noise_examples(shape, s, torch.randn) for s in range(3)]
    for ((each, truth),) in examples:
        truth[..., 0], truth[..., 1] = 2 * each.history[:, -1:, 1], torch.nan
    model = tiny(shape, **TREES, model__loss="squared").eval()
    model.fit(train, val)
    assert model.declares("mixes_channels")
    assert (model(batch) - target).abs().nanmean() < 0.8  # 1.6 without the past input
    padded = batch._replace(padding=torch.full((1000,), 3))
    changed = padded._replace(history=batch.history.index_fill(1, torch.arange(3), 9))
    assert model(padded).equal(model(changed))


@pytest.mark.parametrize("overrides", [TREES, {"model": "lightgbm", "model.components": 2}], ids=str)
def test_a_loaded_lightgbm_refits_with_the_trees_that_validation_chose(overrides):
    shape = Shape(8, 2, 1, 0)
    train, val, ((batch, target),) = (noise_examples(shape, seed, torch.randn) for seed in range(3))
    first, second = (tiny(shape, **overrides).eval() for _ in range(2))
    first.fit(train, val)
    second.load_state_dict(first.state_dict())
    second.refit([(batch, target + 5)], val)
    counts = [[booster.num_trees() for booster in model.model.boosters] for model in (first, second)]
    assert counts[0] == counts[1] and max(counts[0]) < 120
    assert (second(batch) - first(batch)).mean() == pytest.approx(5, abs=0.3)
