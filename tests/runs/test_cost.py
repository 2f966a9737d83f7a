"""Inference time and FLOPs."""

import itertools
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from running import SMALL, numbers, result, start, stored
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from tsbench.config.resolve import resolve
from tsbench.config.tree import ConfigTree
from tsbench.kernels import linear
from tsbench.models.contract import Shape, random_batch
from tsbench.runs import cost, execute
from tsbench.runs.build import build_model

STEPS, WIDTH = 12, 8
BATCH = random_batch(Shape(STEPS, 4, WIDTH, 0), 5)


class OfHistory(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, batch):
        return self.function(batch.history)


def flops(function):
    return cost.flops(OfHistory(function).eval(), BATCH)


@pytest.mark.parametrize(
    ("function", "multiplications"),
    [
        (nn.Linear(WIDTH, 3), STEPS * WIDTH * 3),
        (nn.Conv1d(STEPS, 2, 3), (WIDTH - 2) * STEPS * 2 * 3),
        (lambda x: torch.einsum("bsw,btw->bst", x, x), STEPS * STEPS * WIDTH),
        (lambda x: F.scaled_dot_product_attention(*[x[:, None].contiguous()] * 3), 2 * STEPS * STEPS * WIDTH),
        (nn.LSTM(WIDTH, 5, 2, batch_first=True), STEPS * 4 * 5 * ((WIDTH + 5) + (5 + 5))),
        (nn.GRU(WIDTH, 5, batch_first=True, bidirectional=True), 2 * STEPS * 3 * 5 * (WIDTH + 5)),
        (
            nn.TransformerEncoderLayer(WIDTH, 2, 16, batch_first=True),
            STEPS * WIDTH * (4 * WIDTH + 2 * STEPS + 2 * 16),
        ),
        (torch.fft.rfft, 0),
    ],
)
def test_flops_are_those_worked_out_on_paper(function, multiplications):
    assert flops(function) == 2 * multiplications


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
def test_products_through_onednn_are_counted(monkeypatch):
    monkeypatch.setattr(linear, "_USE_ONEDNN", True)
    monkeypatch.setattr(linear, "_MIN_MULTIPLICATIONS", 0)
    assert flops(linear.Linear(WIDTH, 3)) == 2 * STEPS * WIDTH * 3


def test_a_compiled_model_is_counted():
    assert flops(torch.compile(nn.Linear(WIDTH, 3), backend="eager")) == 2 * STEPS * WIDTH * 3


@pytest.mark.parametrize("name", ["patchtst", "informer", "autoformer", "timesnet", "itransformer"])
def test_flops_equal_those_of_torchs_counter_on_plain_kernels(name, monkeypatch):
    shape = Shape(96, 24, 7, 4, calendar="hour")
    model = build_model(resolve(ConfigTree(), {"model": name}), shape).eval()
    window = random_batch(shape, 1)
    ours = cost.flops(model, window)
    monkeypatch.setattr(linear, "_USE_ONEDNN", False)
    totals = []
    for windows in (1, 2):
        with sdpa_kernel(SDPBackend.MATH), torch.no_grad(), FlopCounterMode(display=False) as counter:
            model.requires_grad_(False)(window.map(lambda part, n=windows: torch.cat([part] * n)))
        totals.append(counter.get_total_flops())
    assert ours == totals[1] - totals[0] > 0


def test_work_outside_torch_has_no_count():
    assert flops(lambda x: torch.from_numpy(x.numpy() @ np.ones((WIDTH, 2)))) is None
    assert flops(lambda x: x.argmax(1).numpy()) == 0  # an index, as TimesNet reads its periods


def test_a_failure_leaves_the_cost_unknown():
    model = OfHistory(lambda x: 1 / 0)
    assert (cost.flops(model, BATCH), cost.inference_ms(model, BATCH)) == (None, None)


def test_measuring_leaves_the_generators_as_they_were():
    def draw(_=None):
        return torch.rand(1).item(), np.random.rand(), random.random()

    def seed():
        torch.manual_seed(0), np.random.seed(0), random.seed(0)

    seed()
    expected = draw()
    seed()
    assert cost.inference_ms(OfHistory(draw), BATCH) > 0 == flops(draw)
    assert draw() == expected


def test_the_time_is_a_windows_and_includes_the_wait_for_the_device(monkeypatch):
    """A device that is 1 s behind at first, and on which a pass queues 10 ms of work."""
    clock, queued = [0.0], [1.0]

    def synchronize(device):
        clock[0] += sum(queued)
        queued.clear()

    monkeypatch.setattr(torch.accelerator, "synchronize", synchronize)
    monkeypatch.setattr(cost.time, "perf_counter", lambda: clock[0])
    batch = BATCH._replace(history=BATCH.history.to("meta"))
    assert cost.inference_ms(OfHistory(lambda x: queued.append(0.01)), batch) == pytest.approx(10 / 5)


def test_a_run_records_both_without_importing_the_compiler(cli):
    prelude = (
        "import atexit, sys; atexit.register(lambda: print({'torch._dynamo', 'sympy'} & {*sys.modules}))"
    )
    out, err = start(f"model=dlinear {SMALL}", prelude).communicate()
    assert out.endswith("set()\n"), err
    record = result()
    assert record["cost"]["inference_ms"] > 0
    assert record["cost"]["flops"] == 2 * len(record["data"]["columns"]) * 24 * 8  # one folded map


def test_measuring_changes_nothing_of_a_model_that_counts_its_passes(cli, monkeypatch):
    from tsbench.models.dlinear import DLinear

    forward = DLinear.forward

    def drifting(self, batch):
        self.passes = getattr(self, "passes", itertools.count())
        return forward(self, batch) + 0.01 * next(self.passes)

    monkeypatch.setattr(DLinear, "forward", drifting)
    cli(f"{SMALL} output_dir=measured")
    monkeypatch.setattr(execute, "_measure_inference", lambda *arguments: None)
    cli(f"{SMALL} output_dir=plain")
    assert numbers("measured") == numbers("plain")
    assert torch.equal(stored("measured")["forecast"], stored("plain")["forecast"])
