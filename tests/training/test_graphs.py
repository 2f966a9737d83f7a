"""A replayed step against the eager one. `make gpu-check` does the same with real graphs."""

import random

import numpy as np
import pytest
import torch
from building import MODELS, TREE, tiny, tiny_config
from replaying import TapeRecorder, pretend_graphs
from running import SMALL, frame, interrupt_at, numbers, result

from tsbench.runs.datasets import Datasets
from tsbench.runs.fit import Learner
from tsbench.training.checkpoint import Checkpoints
from tsbench.training.graphs import Graphs

# 27 training windows: three whole batches and a short one, over six epochs.
BRIEF = {
    "dataset.rows": 100,
    "dataset.channels": 3,
    "lookback": 32,
    "horizon": 12,
    "dataset.split": [0.7, 0.15, 0.15],
    "trainer.batch_size": 8,
    "trainer.max_epochs": 6,
    "trainer.patience": 6,
    "trainer.lr": 1e-2,
    "trainer.ema": 0.9,
    "trainer.device": "cpu",
    "trainer.execution": "captured",
}
CASES = [
    *({"model": name} for name in MODELS if any(p.requires_grad for p in tiny(model=name).parameters())),
    *({"model": "itransformer", "attention": name} for name in TREE.options("attention")),
    *({"model": "dlinear", "norm": name, "recipe": "compact"} for name in TREE.options("norm")),
    {"model": "patchtst", "trainer.schedule": "one_cycle"},
    {"model": "patchtst", "trainer.schedule": "one_cycle", "trainer.precision": "fp16"},
    {"model": "itransformer", "trainer.batch_size": 3, "trainer.accumulate": 3},
    {"model": "itransformer", "trainer.precision": "fp16"},
    {"model": "itransformer", "trainer.precision": "bf16", "trainer.optimizer": "adamw"},
]


def learner_of(overrides):
    config = tiny_config(**BRIEF | overrides)
    return Learner(*Datasets().prepared(config))


def trained(overrides):
    learner = learner_of(overrides)
    return learner.fit(Checkpoints(), lambda epoch: None).history, learner.model.state_dict()


@pytest.mark.parametrize("overrides", CASES, ids=str)
def test_replayed_steps_and_validation_give_the_eager_numbers(overrides, monkeypatch):
    learner_of(overrides)  # imports its code
    recorder = pretend_graphs(monkeypatch)
    history, weights = trained(overrides | {"trainer.execution": "eager"})
    assert recorder.replays == 0
    replayed_history, replayed_weights = trained(overrides)
    assert recorder.replays >= 18
    assert [epoch.train_loss for epoch in replayed_history] == [epoch.train_loss for epoch in history]
    assert [epoch.val_mse for epoch in replayed_history] == pytest.approx([e.val_mse for e in history])
    torch.testing.assert_close(replayed_weights, weights, atol=0, rtol=0)


@pytest.mark.parametrize("more", ["lookback=null", "backtest.origins=2 backtest.gap=2 dataset.known=price"])
def test_steps_on_a_panel_of_unlike_series_are_replayed(cli, monkeypatch, more):
    """One series starts late, so its windows are padded, and one is constant, so it has no scale."""
    long = frame(120).assign(flat=1.0).melt(ignore_index=False, var_name="id")[30:]
    (long.assign(price=np.arange(len(long)) % 5) if "known" in more else long).to_csv("data.csv")
    line = f"dataset.path=data.csv model=dlinear horizon=6 trainer.epoch_steps=6 trainer.max_epochs=3 {more}"
    learner_of({"model": "dlinear", "covariates": True})
    recorder = pretend_graphs(monkeypatch)
    cli(f"{line} trainer.execution=eager output_dir=eager")
    assert "no CUDA graph" not in cli(f"{line} trainer.execution=captured").err
    assert recorder.replays >= 12
    assert result()["test"]["mse"] == result("eager")["test"]["mse"]


def test_rates_on_the_device_give_the_numbers_of_plain_ones(monkeypatch):
    _, weights = trained({"model": "dlinear"})
    pretend_graphs(monkeypatch)
    torch.testing.assert_close(trained({"model": "dlinear"})[1], weights)


def test_a_replayed_run_resumes_exactly(cli, monkeypatch):
    line = f"{SMALL} model=itransformer model.d_model=8 trainer.ema=0.9 trainer.execution=captured"
    learner_of({"model": "itransformer"})
    recorder = pretend_graphs(monkeypatch)
    cli(f"{line} output_dir=whole")
    assert recorder.replays
    interrupt_at(monkeypatch, 17)
    cli(line, fails="")
    assert "resumed at step 17" in cli(line).err
    assert numbers() == numbers("whole")


def count(model):
    model.calls += 1


def remember(model):
    model.memory = model.memory + 1


@pytest.mark.parametrize(
    ("habit", "reason"),
    [
        (lambda model: model.weight.sum().item(), "waits for the device"),
        (lambda model: random.random(), "Python's random generator"),
        (lambda model: np.random.rand(), "NumPy's random generator"),
        (lambda model: torch.rand(1), "the CPU's random generator"),
        (count, "changes calls"),
        (remember, "changes memory"),
    ],
)
def test_a_step_that_a_replay_would_change_stays_eager_and_says_why(habit, reason, capsys):
    model, calls = torch.nn.Linear(1, 1), []
    model.calls, model.memory = 0, torch.nn.Buffer(torch.zeros(1))
    graphs = Graphs(model, TapeRecorder())
    for _ in range(5):
        graphs(lambda indices: calls.append(habit(model)), torch.arange(2))
    assert len(calls) == 5
    assert capsys.readouterr().err.count(reason) == 1


def test_without_cuda_a_captured_run_is_eager_and_says_so(cli):
    assert "no CUDA graph is used: the device is cpu" in cli(f"{SMALL} trainer.execution=captured").err
