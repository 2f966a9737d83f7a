"""ETS, Theta, TSB and the residual network, against statsmodels and values worked out on paper."""

import numpy as np
import pytest
import torch
from building import tiny
from own_files import AIRLINE

from tsbench.core.batch import Batch
from tsbench.layers.series import Series, sample_series
from tsbench.layers.smoothing import Rates, Season, decompose, smooth
from tsbench.models.contract import Shape

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:statsmodels")

NAMES = ["ets", "theta", "intermittent", "mlp"]
MEAN, DEVIATION = 250, 100


def batch_of(windows, padding=None, floor=True):
    """Standardised, from windows [batch, lookback] in original units."""
    history = torch.tensor((np.atleast_2d(windows) - MEAN) / DEVIATION).float()[..., None]
    size = len(history)
    zero = torch.full((size, 1, 1), -MEAN / DEVIATION) if floor else None
    padding = None if padding is None else torch.as_tensor(padding).expand(size)
    return Batch(history, history[..., :0], history[:, :0, :0], torch.zeros(size).long(), zero, padding)


def build(name, lookback, horizon=12, period=12, **settings):
    shape = Shape(lookback, horizon, 1, 0, period)
    return tiny(shape, model=name, **{f"model.{key}": value for key, value in settings.items()}).model.eval()


def forecast(model, *windows, **more):
    with torch.no_grad():
        return model(batch_of(*windows, **more))[..., 0].double().numpy().squeeze() * DEVIATION + MEAN


def windows_of(values, lookback):
    return np.lib.stride_tricks.sliding_window_view(values, lookback)


@pytest.mark.parametrize("period", [12, 7])
@pytest.mark.parametrize("kind", ["additive", "multiplicative"])
def test_the_decomposition_equals_statsmodels(kind, period):
    from statsmodels.tsa.seasonal import seasonal_decompose

    season = decompose(Series.of(batch_of(AIRLINE[:100])), period, kind == "multiplicative")
    expected = seasonal_decompose(AIRLINE[:100] / DEVIATION, kind, period=period).seasonal
    np.testing.assert_allclose(season.over(0, 100)[0], expected, atol=1e-5)


@pytest.mark.parametrize("kind", [None, "add", "mul"])
@pytest.mark.parametrize("phi", [0.0, 0.9, 1.0])
def test_the_filter_equals_statsmodels(phi, kind):
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    values, indices = AIRLINE[:50] / 100, np.linspace(-0.1, 0.1, 12) + (kind == "mul")
    reference = ETSModel(
        values,
        trend="add" if phi else None,
        damped_trend=0 < phi < 1,
        seasonal=kind,
        seasonal_periods=12,
        initialization_method="known",
        initial_level=1.2,
        initial_trend=0.02 if phi else None,
        initial_seasonal=indices if kind else None,
    )
    given = {"smoothing_level": 0.4, "smoothing_trend": 0.1, "smoothing_seasonal": 0.3, "damping_trend": phi}
    expected = reference.smooth([given[name] for name in reference.param_names])
    rates = Rates(*torch.tensor(list(given.values()))[:, None, None])
    season = Season(torch.tensor(indices[None]), kind == "mul") if kind else None
    states = torch.tensor([[[1.2]], [[0.02]]])
    smoothed = smooth(torch.tensor(values[None]), torch.ones(1, 50), rates, *states, season)
    assert smoothed.squares.item() == pytest.approx(expected.sse, rel=1e-5)
    np.testing.assert_allclose(smoothed.forecast(rates.phi, 30)[0, 0], expected.forecast(30), rtol=1e-5)


def test_ets_forecasts_the_airline_passengers_far_better_than_seasonal_naive():
    model = build("ets", 72, windows=8)
    model.fit([(batch_of(windows_of(AIRLINE[:132], 72)), None)], [])
    error = np.abs(forecast(model, AIRLINE[60:132]) - AIRLINE[132:]).mean()
    assert error < 20  # seasonal naive has 48


def test_ets_estimates_the_rate_that_made_the_data():
    errors = np.random.default_rng(0).normal(0, 10, (6, 200))
    values = 300 + errors + 0.7 * (errors.cumsum(1) - errors)
    model = build("ets", 200, period=1, windows=6, sets=1)
    model.fit([(batch_of(values), None)], [])
    assert model.rates[0, 0, 0, 0].item() == pytest.approx(0.7, abs=0.08)


def test_ets_finds_the_longer_of_two_seasons():
    week = 300 + np.random.default_rng(0).normal(0, 50, 28)
    model = tiny(Shape(84, 28, 1, 0, period=4, seasons=(4, 28)), model="ets").model
    np.testing.assert_allclose(forecast(model, np.tile(week, 3)), week, atol=0.1)


WALK = 400 + np.random.default_rng(1).normal(1, 10, 132).cumsum() + np.random.default_rng(2).normal(0, 9, 132)


@pytest.mark.parametrize(
    ("values", "floor"),
    [(AIRLINE[:132], True), (AIRLINE[:132], False), (WALK, True)],
    ids=["mul", "add", "none"],
)
def test_theta_equals_statsmodels(values, floor):
    from statsmodels.tsa.forecasting.theta import ThetaModel

    reference = ThetaModel(values, period=12, method="auto" if floor else "additive").fit()
    model = build("theta", 132, season="test")
    np.testing.assert_allclose(forecast(model, values, floor=floor), reference.forecast(12), rtol=0.02)
    model.alpha = torch.tensor([[reference.params["alpha"]]]).float()
    np.testing.assert_allclose(forecast(model, values, floor=floor), reference.forecast(12), rtol=1e-4)


def test_theta_shrinks_a_season_that_is_only_noise_and_keeps_a_true_one():
    noise = np.random.default_rng(0).normal(0, 10, (200, 48))
    wave = 50 * np.sin(np.arange(60) * np.pi / 6)
    model = build("theta", 48)
    assert forecast(model, 300 + noise).std(1).mean() < 2  # a mean of three values has 10 / √3
    assert np.abs(forecast(model, 300 + noise + wave[:48]).mean(0) - 300 - wave[48:]).max() < 3


def test_tsb_on_a_short_example():
    # The probability starts at 0.5 and goes 0.25, 0.625, 0.3125, 0.65625. The size starts at 3: 3.25, 2.9375.
    model = build("intermittent", 4, probability_rate=0.5, size_rate=0.25)
    np.testing.assert_allclose(forecast(model, [0, 4, 0, 2]), [0.65625 * 2.9375] * 12, atol=1e-3)
    np.testing.assert_allclose(forecast(model, [0, 0, 0, 0]), 0, atol=1e-3)


def test_tsb_is_unbiased_in_total():
    rng = np.random.default_rng(0)
    demand = (rng.random((4000, 40)) < 0.2) * rng.integers(1, 6, (4000, 40))
    assert forecast(build("intermittent", 40), demand).mean() == pytest.approx(0.2 * 3, rel=0.03)


def test_mlp_learns_growth_from_other_series():
    rng = np.random.default_rng(0)
    start, growth = rng.uniform(200, 400, (2, 128, 1)), rng.uniform(-4, 4, (2, 128, 1))
    seen, unseen = start + growth * np.arange(20) + np.tile(rng.normal(0, 20, (2, 128, 4)), 5)
    torch.manual_seed(0)
    model = build("mlp", 16, horizon=4, period=4, d_model=32).train()
    batch, target = batch_of(seen[:, :16]), batch_of(seen[:, 16:]).history
    optimizer = torch.optim.Adam(model.parameters(), 5e-3)
    for _ in range(80):
        optimizer.zero_grad()
        (model(batch) - target).abs().mean().backward()
        optimizer.step()
    error = np.abs(forecast(model.eval(), unseen[:, :16]) - unseen[:, 16:]).mean()
    assert error < 0.2 * np.abs(unseen[:, 12:16] - unseen[:, 16:]).mean()


@pytest.mark.parametrize("name", ["ets", "theta", "intermittent"])
@pytest.mark.parametrize("length", [1, 5, 23, 41])
def test_a_padded_window_is_forecast_like_a_short_one(name, length):
    padded = np.r_[np.full(60 - length, 900), AIRLINE[:length]]
    expected = forecast(build(name, length), AIRLINE[:length])
    np.testing.assert_allclose(forecast(build(name, 60), padded, padding=60 - length), expected, atol=0.02)


def test_mlp_does_not_read_the_padding():
    model = build("mlp", 60)
    low, high = (forecast(model, np.r_[np.full(30, value), AIRLINE[:30]], padding=30) for value in (1, 900))
    np.testing.assert_allclose(low, high, atol=1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_channels_are_forecast_like_separate_windows(name):
    model, apart = build(name, 36), batch_of(AIRLINE.reshape(4, 36), padding=[0, 0, 7, 7])
    history = apart.history.reshape(2, 2, 36).mT
    together = apart._replace(history=history, floor=apart.floor.reshape(2, 1, 2), padding=apart.padding[::2])
    torch.testing.assert_close(model(together).mT.reshape(4, 12, 1), model(apart))


@pytest.mark.parametrize("name", NAMES)
def test_a_far_floor_costs_no_precision(name):
    model, batch = build(name, 36), batch_of(AIRLINE[:36], floor=False)
    torch.testing.assert_close(model(batch._replace(floor=torch.full((1, 1, 1), -5e13))), model(batch))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("lookback", "horizon", "period"), [(1, 3, 1), (2, 1, 12), (4, 9, 2), (25, 5, 12)])
def test_awkward_windows_give_bounded_forecasts(name, lookback, horizon, period):
    steps = np.arange(lookback)
    spike = 0.01 + 900 * (steps == lookback // 2)
    windows = np.stack([0 * steps, 0 * steps + 7, spike, 900 * 0.6**steps + 0.01, 50.0 * (steps % 2)])
    model = build(name, lookback, horizon, period, **({"windows": 5} if name == "ets" else {}))
    if name == "ets":
        model.fit([(batch_of(windows), None)], [])
    assert np.abs(forecast(model, windows)).max() < 2000


def test_the_sample_is_spread_over_all_batches():
    batches = [batch_of(np.full((50, 3), MEAN + DEVIATION * number), floor=False) for number in range(40)]
    numbers = sample_series(batches, 200).values[:, 0]
    assert len(numbers) == 200
    assert torch.histc(numbers, bins=4, min=0, max=39).min() > 35
    assert len(sample_series(batches[:2], 200).values) == 100
