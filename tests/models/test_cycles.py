"""CycleNet and TQNet on a user's file: the learned cycle keeps its phase."""

import io

import numpy as np
import pandas as pd
import pytest
from building import tiny
from running import folders, frame

from tsbench.models.contract import Shape

TRAIN = "dataset.path=data.csv dataset.benchmark=true lookback=4 horizon=6 model.d_model=32 trainer.lr=0.02"


def predicted(cli, data, dated=True):
    data.to_csv("newer.csv", index=dated)
    return pd.read_csv(io.StringIO(cli(f"predict run={folders()[0]} dataset.path=newer.csv").out))


def test_cyclenet_times_a_daily_peak_that_its_window_cannot_see(cli):
    times = pd.date_range("2024-01-01 05:00", periods=606, freq="h", name="time")
    whole = pd.DataFrame({"load": 10.0 * (times.hour == 8)}, times)
    whole[:600].to_csv("data.csv")
    cli(f"model=cyclenet {TRAIN} norm=none")
    assert whole.load[600:].max() == 10
    np.testing.assert_allclose(predicted(cli, whole[413:600]).load, whole.load[600:], atol=2)


@pytest.mark.parametrize("model", ["cyclenet", "tqnet"])
def test_the_phase_comes_from_the_time_and_not_from_the_number_of_rows(cli, model):
    data = frame()
    data.to_csv("data.csv")
    cli(f"model={model} {TRAIN} trainer.max_epochs=2")
    future = predicted(cli, data)
    pd.testing.assert_frame_equal(predicted(cli, data[413:]), future)
    assert list(predicted(cli, data.shift(freq="24h")).load) == list(future.load)
    assert list(predicted(cli, data.shift(freq="5h")).load) != list(future.load)


@pytest.mark.parametrize("model", ["model=cyclenet model.period=24", "model=dlinear profile=24"])
def test_a_file_without_timestamps_gets_its_phase_from_the_runs_last_window(cli, model):
    data = frame(530)
    data[:500].to_csv("data.csv", index=False)
    cli(f"{model} dataset.path=data.csv lookback=8 horizon=6 trainer.max_epochs=2")
    future = predicted(cli, data, dated=False)
    assert future.time[0] == 530
    pd.testing.assert_frame_equal(predicted(cli, data[413:], dated=False), future)
    assert predicted(cli, data[505:], dated=False).time[0] == 25  # no row in common


@pytest.mark.parametrize("model", ["cyclenet", "tqnet"])
def test_data_without_a_season_gets_a_note_unless_a_period_is_set(model):
    seasonless = Shape(lookback=8, horizon=4, channels=2, features=0, period=1)
    (note,) = tiny(seasonless, model=model).declares("notes")
    assert "Set model.period" in note
    assert tiny(seasonless, model=model, model__period=5).declares("notes") == ()


def test_tqnet_says_that_one_channel_leaves_its_queries_without_effect():
    (note,) = tiny(Shape(8, 4, channels=1, features=0, period=4), model="tqnet").declares("notes")
    assert "one channel" in note
