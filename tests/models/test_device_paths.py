"""What other devices compute in their own way equals what the CPU does."""

import pytest
import torch
from building import SHAPE, config, tiny
from replaying import take_gpu_paths

from tsbench.layers import bands
from tsbench.models.contract import random_batch
from tsbench.runs.datasets import Datasets
from tsbench.runs.fit import Learner


def output_and_gradients(model, batch):
    output = model(batch)
    return output, torch.autograd.grad(output.square().mean(), list(model.parameters()))


@pytest.mark.parametrize("more", [{}, {"attention.lambda_form": "free", "attention.rms_norm": "output"}])
def test_wdformers_branches_in_lockstep(more, monkeypatch):
    settings = {"model.dropout": 0, "model.tokens": 2} | more
    model, batch = tiny(model="wdformer", **settings), random_batch(SHAPE, 4, "cpu")
    for parameter in model.parameters():  # the gates start as the identity
        parameter.data += 0.1 * torch.randn_like(parameter)
    expected = output_and_gradients(model, batch)
    take_gpu_paths(monkeypatch)
    monkeypatch.delattr(bands.BandBranch, "forward")
    torch.testing.assert_close(output_and_gradients(model, batch), expected, atol=1e-4, rtol=1e-3)


def test_an_lstm_layer_by_layer():
    model = tiny(model="lstm", model__encoder_layers=3, model__dropout=0.5).model.eval()
    inputs = torch.randn(4, 10, model.recurrence.input_size)
    expected, _ = model.recurrence(inputs)
    torch.testing.assert_close(model._layer_by_layer(inputs), expected)
    assert not torch.allclose(model.train()._layer_by_layer(inputs), expected)


def test_windows_gathered_from_the_series(monkeypatch):
    run = config(model="naive", lookback=24, horizon=12)
    windows, indices = Learner(*Datasets().prepared(run)).windows("val"), torch.tensor([5, 0, 17])
    expected = windows.gather(indices)
    monkeypatch.setattr("tsbench.data.windows._copies_views", lambda device: True)
    torch.testing.assert_close(windows.gather(indices), expected, rtol=0, atol=0)
