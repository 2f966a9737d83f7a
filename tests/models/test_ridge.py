"""Ridge's short cuts, against the sums over every window."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from building import tiny

from tsbench.core.batch import Batch
from tsbench.models.contract import Shape, random_batch
from tsbench.models.least_squares import Moments, sliding_gram

SHAPE = Shape(10, 4, 3, 2, period=5)


@dataclass
class Consecutive:
    """Random walks as windows, and as rows."""

    seed: int
    missing: float = 0
    count: int = 120

    def rows(self):
        rows = random_batch(replace(SHAPE, lookback=self.count), 1, seed=self.seed)
        values = 0.2 * rows.history.cumsum(1) + 0.5 * rows.history.flip(1)
        drawn = torch.rand(values.shape, generator=torch.Generator().manual_seed(self.seed))
        truth = values.masked_fill(drawn < self.missing, torch.nan)
        return rows._replace(history=values, origin=torch.tensor([self.count])), truth

    def __iter__(self):
        rows, truth = self.rows()
        origins = torch.arange(SHAPE.lookback, self.count - SHAPE.horizon + 1)
        past, future = (origins[:, None] + torch.arange(*r) for r in ((-SHAPE.lookback, 0), (SHAPE.horizon,)))
        features = rows.past_features[0]
        yield Batch(rows.history[0, past], features[past], features[future], origins), truth[0, future]


class RowsOnly(Consecutive):
    def __iter__(self):
        raise AssertionError("The windows were formed.")


def fitted(train, val, **overrides):
    model = tiny(SHAPE, model="ridge", **overrides).eval()
    model.fit_profile(torch.arange(15.0).reshape(3, 5).sin(), torch.arange(5))
    if model.effect is not None:
        torch.nn.init.normal_(model.effect.net[-1].weight)
        model.effect.steps.zero_()
    model.fit(train, val)
    return model


def assert_same_forecasts(*models):
    ((batch, _),) = Consecutive(2)
    torch.testing.assert_close(*(model(batch) for model in models), atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize(("rows", "length"), [(50, 7), (7, 7), (9, 2)])
def test_the_sliding_gram_matrix_equals_that_of_the_windows(rows, length):
    series = np.random.default_rng(0).normal(size=(70, rows))
    windows = np.lib.stride_tricks.sliding_window_view(series, length, axis=1).reshape(-1, length)
    windows = np.c_[windows, np.ones(len(windows))]
    np.testing.assert_allclose(sliding_gram(torch.tensor(series), length), windows.T @ windows, atol=1e-9)


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("parts", [{}, {"transform": "asinh", "profile": True, "covariates": True}], ids=str)
def test_rows_give_the_weights_that_windows_do(missing, parts):
    by_rows = fitted(RowsOnly(0, missing), RowsOnly(1, missing), **parts)
    by_windows = fitted(list(Consecutive(0, missing)), list(Consecutive(1, missing)), **parts)
    assert_same_forecasts(by_rows, by_windows)


def test_a_norm_is_applied_to_each_window_although_rows_are_offered():
    train, val, parts = (
        Consecutive(0),
        Consecutive(1),
        {"norm": "robust", "covariates": True, "profile": True},
    )
    offered, listed = fitted(train, val, **parts), fitted(list(train), list(val), **parts)
    assert_same_forecasts(offered, listed)


def test_gaps_take_one_pass_and_filling_them_in_comes_to_the_same(monkeypatch):
    train, val = list(Consecutive(0, 0.1)), list(Consecutive(1, 0.1))
    exact = fitted(iter(train), iter(val), model__penalty=0.1).model.weight
    monkeypatch.setattr("tsbench.models.ridge._MAX_GRAM_VALUES", 0)
    torch.testing.assert_close(fitted(train, val, model__penalty=0.1).model.weight, exact, atol=1e-4, rtol=0)


@pytest.mark.parametrize("missing", [0, 0.3])
def test_the_best_penalty_has_the_least_error_on_validation(missing):
    torch.manual_seed(0)
    x, penalties = torch.randn(2, 40, 8).double(), torch.logspace(-3, 2, 30).double()
    y = x @ torch.randn(8, 4).double() + 3 * torch.randn(2, 40, 4)
    y[torch.rand(y.shape) < missing] = torch.nan
    training, validation = Moments(8, 4), Moments(8, 4)
    training.add(x[0], y[0])
    validation.add(x[1], y[1])
    best = min(penalties.tolist(), key=lambda p: (x[1] @ training.solve(p) - y[1]).square().nansum())
    assert penalties[0] < training.best_penalty(validation, penalties) == best < penalties[-1]


@pytest.mark.parametrize("is_format1", [False, True])
def test_a_loaded_ridge_refits_with_the_penalty_that_validation_chose(is_format1):
    state = fitted(Consecutive(0, count=40), Consecutive(1)).state_dict()
    penalty, more = state["model.fitted_penalty"].item(), Consecutive(0, count=40 if is_format1 else 200)
    if is_format1:
        del state["model.fitted_penalty"]
    model = tiny(SHAPE, model="ridge")
    model.load_state_dict(state)
    model.refit(more, [])
    torch.testing.assert_close(model.state_dict(), fitted(more, [], model__penalty=penalty).state_dict())


def test_exogenous_ridge_finds_a_known_and_a_past_input():
    shape = replace(SHAPE, targets=(0, 1))

    def examples(seed):
        batch = random_batch(shape, 200, seed=seed)
        level = batch.history.mean(1, keepdim=True)
        past = (batch.history - level)[:, -shape.horizon :, 2:]
        target = level + 2 * batch.future_features[..., :1] - past
        return [(batch, target.index_fill(2, torch.tensor([2]), torch.nan))]

    model, ((batch, target),) = tiny(shape, model="ridge", model__exogenous=True), examples(2)
    model.fit(examples(0), examples(1))
    torch.testing.assert_close(model(batch)[..., :2], target[..., :2], atol=1e-2, rtol=0)
    drifted = batch._replace(history=batch.history + torch.tensor([0, 0, 50]))
    torch.testing.assert_close(model(drifted)[..., :2], target[..., :2], atol=1e-2, rtol=0)
    assert model.declares("reads_features") and model.declares("mixes_channels")
