"""Scoring every n-th window."""

import numpy as np
import pytest
from running import SMALL, folders, result


def test_the_same_weights_are_scored_on_every_nth_window(cli):
    cli(f"{SMALL} model=dlinear output_dir=all")
    cli(f"{SMALL} model=dlinear test_stride=7")
    assert result()["history"] == result("all")["history"]
    every = np.load(folders("all")[0] / "scores.npz")
    for split in ("val", "test"):
        expected = every[f"{split}_window_mse"][::7]
        assert result()[split]["windows"] == len(expected)
        assert result()[split]["mse"] == pytest.approx(expected.mean(), rel=1e-5)
    cli(f"inspect run={folders()[0]}")
    cli(f"evaluate run={folders()[0]} dataset.noise=0.1 output_dir=noisy")
    assert result("noisy")["test"]["windows"] == result()["test"]["windows"]


def test_strides_are_not_ranked_together(cli):
    cli(f"-m {SMALL} model=naive,seasonal_naive test_stride=1,7")
    titles = [line for line in cli("report format=markdown").out.splitlines() if "lookback 24" in line]
    assert ["one window in 7" in title for title in titles] == [False, True]
    cli(f"{SMALL} test_stride=7 backtest.origins=2", fails="Use backtest.stride")
