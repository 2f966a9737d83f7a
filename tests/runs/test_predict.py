"""Forecasting with a stored run, and continuing its training."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from running import FILE, TINY, folders, frame, result, results, stored

import tsbench
from tsbench.errors import UserError


def predicted(cli, more="", folder=None):
    return pd.read_csv(io.StringIO(cli(f"predict run={folder or folders()[0]} {more}").out))


@pytest.mark.parametrize(("freq", "period"), [("15min", 96), ("D", 7), ("B", 5), ("MS", 12), ("ME", 12)])
def test_a_periodic_series_with_a_large_offset_is_continued_at_the_right_times(cli, freq, period):
    times = pd.date_range("1950-01-02", periods=812, freq=freq, name="time")
    whole = pd.DataFrame({"y": 1e7 + 10 * np.sin(2 * np.pi * np.arange(812) / period)}, index=times)
    whole[:800].to_csv("data.csv")
    cli("dataset=file dataset.path=data.csv dataset.benchmark=true horizon=12 trainer.lr=0.005")
    future = predicted(cli)
    assert list(pd.to_datetime(future.time)) == list(times[800:])
    np.testing.assert_allclose(future.y, whole.y[800:], atol=0.1, rtol=0)


def test_ninety_per_cent_intervals_cover_stationary_noise(cli):
    noise = np.random.default_rng(0).normal([50, 0], [3, 100], size=(6000, 2))
    pd.DataFrame(noise, pd.date_range("2024", periods=6000, freq="h", name="time"), ["a", "b"]).to_csv(
        "data.csv"
    )
    cli(f"-m {FILE} model=dlinear,naive trainer.max_epochs=5")
    for record in results():
        assert 0.87 <= record["test"]["intervals"]["90"]["coverage"] <= 0.93
    future = predicted(cli)
    assert list(future) == ["time", "a", "b", "a_lo90", "a_hi90", "b_lo90", "b_hi90"]
    assert (future.b_hi90 - future.b).mean() == pytest.approx(164.5, rel=0.1)
    assert (future.a - future.a_lo90).mean() == pytest.approx(3 * 1.645, rel=0.1)
    assert list(predicted(cli, "level=null")) == ["time", "a", "b"]


def test_the_folder_alone_is_enough_and_old_rows_or_column_order_change_nothing(cli):
    data = frame()
    data.iloc[420:490, 0] = np.nan
    data.to_csv("data.csv")
    cli(f"{FILE} model=informer {TINY} profile=true dataset.target=load")
    shutil.move(folders()[0], "moved")
    Path("data.csv").unlink()
    alone = predicted(cli, folder="moved")
    assert list(alone)[:2] == ["time", "load"]
    data[401:][["temp", "load", "small"]].assign(extra=1.5).to_csv("newer.csv")
    pd.testing.assert_frame_equal(predicted(cli, "dataset.path=newer.csv", "moved"), alone)
    frame(600).to_csv("newer.csv")
    assert predicted(cli, "dataset.path=newer.csv", "moved").time[0] == "2024-01-26 00:00:00"


def test_a_forecast_from_a_cut_file_equals_the_scored_forecast_of_that_window(cli):
    frame().to_csv("data.csv")
    cli(f"{FILE} model=autoformer {TINY} profile=true dataset.holidays=DE")
    cli(f"inspect run={folders()[0]} forecasts=all.csv")
    frame()[:400].to_csv("cut.csv")
    first = pd.read_csv("all.csv")[: 8 * 3].pivot(index="time", columns="column", values="forecast")
    np.testing.assert_allclose(
        predicted(cli, "dataset.path=cut.csv")[list(first)], first, rtol=1e-4, atol=1e-7
    )


@pytest.mark.parametrize(
    ("newer", "message"),
    [
        (
            frame().rename(columns={"load": "Load"}),
            "column 'load', which newer.csv lacks. Did you mean 'Load'",
        ),
        (frame(freq="30min"), "1 hour apart"),
        (frame()[:10], "has 10 rows, and the run looks back 24"),
        (frame().tz_localize("UTC"), "time zone"),
    ],
)
def test_a_newer_file_that_does_not_fit_is_refused(cli, newer, message):
    frame().to_csv("data.csv")
    cli(f"{FILE} model=naive")
    newer.to_csv("newer.csv")
    cli(f"predict run={folders()[0]} dataset.path=newer.csv", fails=message)


def test_the_forecast_never_overwrites_the_data_and_names_stay_text(cli):
    frame().rename(columns={"load": "=1+1", "temp": "$a^{$"}).to_csv("data.csv")
    cli(f"{FILE} model=naive")
    cli(f"predict run={folders()[0]} out=data.csv", fails="is the data itself")
    cli(f"predict run={folders()[0]} out=future.csv plot=future.png")
    assert "'=1+1" in pd.read_csv("future.csv")
    assert Path("future.png").read_bytes().startswith(b"\x89PNG")


def test_times_follow_the_zone_and_rows_count_on_without_times(cli):
    zoned = frame().set_axis(pd.date_range(end="2024-03-31 00:00", periods=500, freq="h", tz="Europe/Berlin"))
    future = tsbench.run("model=naive", "lookback=24", "horizon=4", data=zoned).predict()
    assert list(future.time.dt.hour) == [1, 3, 4, 5]
    untimed = tsbench.run("model=naive", "lookback=24", "horizon=4", data=frame().reset_index(drop=True))
    assert list(untimed.predict().time) == [500, 501, 502, 503]


def test_known_columns_and_holidays_reach_the_model(cli):
    data = frame(1208, freq="D")
    data["price"] = np.random.default_rng(1).integers(0, 2, 1208).astype(float)
    data["load"] = 100 - 30 * data.price
    truth = data.load[-8:].to_numpy(copy=True)
    data.loc[data.index[-8:], ["small", "load", "temp"]] = np.nan
    data.to_csv("data.csv")
    settings = (
        "dataset.target=load dataset.known=price dataset.holidays=US trainer.lr=0.02 trainer.max_epochs=6"
    )
    cli(f"{FILE} model=transformer {TINY} model.encoder_layers=1 {settings} covariates=false")
    assert stored()["weights"]["model.dec_embed.calendar.weight"].shape[1] == 3 + 1 + 1
    np.testing.assert_allclose(predicted(cli).load, truth, atol=5)
    data[:-3].to_csv("short.csv")
    cli(f"predict run={folders()[0]} dataset.path=short.csv", fails="3 of the next 8 steps have no value")
    assert "reads neither holidays nor known" in cli(f"{FILE} {settings} covariates=false").err
    assert "reads neither" not in cli(f"{FILE} {settings} trainer.max_epochs=0").err


class Trap:
    def __reduce__(self):
        return Path("executed").touch, ()


def test_loading_a_strangers_run_executes_nothing_from_it(cli):
    frame().to_csv("data.csv")
    cli(FILE)
    (folder,), record, expected = folders(), result(), predicted(cli)
    (folder / "planted.py").write_text("open('executed', 'w')")
    record["code"] |= {"planted": "0"}
    for planted, message in [
        ({"model._target_": "os.mkdir"}, "_target_"),
        ({"model": "../planted"}, "which is not built in"),
    ]:
        (folder / "result.json").write_text(
            json.dumps(record | planted | {"settings": record["settings"] | planted})
        )
        cli(f"predict run={folder}", fails=message)
    (folder / "result.json").write_text(json.dumps(record))
    pd.testing.assert_frame_equal(predicted(cli), expected)
    torch.save({"format": 1, "weights": Trap()}, folder / "model.pt")
    cli(f"predict run={folder}", fails="more than tensors and plain values")
    assert not Path("executed").exists()


def drifting(rows):
    steps = np.arange(rows)
    wave = np.sin(2 * np.pi * steps / np.where(steps < 600, 24, 10))
    return pd.DataFrame({"y": 50 + wave}, pd.date_range("2024", periods=rows, freq="h", name="time"))


@pytest.mark.parametrize("first_row", [0, 600], ids=["whole history", "new rows only"])
def test_update_learns_the_new_rows_and_leaves_its_parent_alone(cli, first_row):
    drifting(600).to_csv("data.csv")
    cli(f"{FILE} trainer.max_epochs=20 trainer.lr=0.01")
    (parent,) = folders()
    before = {path: path.read_bytes() for path in parent.iterdir()}
    drifting(1000)[first_row:].to_csv("newer.csv")
    assert "400 new rows" in cli(f"update run={parent} dataset.path=newer.csv output_dir=updated").err
    assert {path: path.read_bytes() for path in parent.iterdir()} == before
    assert result("updated")["parent"] == parent.name
    assert torch.equal(stored("updated")["mean"], stored()["mean"])
    truth = drifting(1008).y[1000:].to_numpy()
    old, new = predicted(cli, "dataset.path=newer.csv"), predicted(cli, folder=folders("updated")[0])
    assert np.abs(new.y - truth).max() < 0.2 < np.abs(old.y - truth).max()
    cli(f"inspect run={folders('updated')[0]}")


def test_update_starts_from_the_parents_weights_and_refuses_what_makes_no_sense(cli):
    drifting(600).to_csv("data.csv")
    cli(FILE)
    drifting(700).to_csv("newer.csv")
    update = f"update run={folders()[0]}"
    cli(f"{update} dataset.path=newer.csv trainer.max_epochs=0 output_dir=updated")
    drifting(700)[600:].to_csv("new_only.csv")
    cli(f"{update} dataset.path=new_only.csv trainer.max_epochs=0 output_dir=short")
    for path in (*Path("updated").rglob("*.pt"), *Path("short").rglob("*.pt")):
        torch.testing.assert_close(torch.load(path)["weights"], stored()["weights"], atol=0, rtol=0)
    for unchanged in ("", "dataset.path=data.csv"):
        assert "no row after the end" in cli(f"{update} {unchanged}").err
    assert len(folders()) == 1
    cli(f"{update} dataset.path=newer.csv horizon=3", fails="no setting 'horizon'")
    cli(f"{update} dataset.path=newer.csv trainer.lrr=3", fails="Did you mean 'trainer.lr'")


def test_python_gives_what_the_commands_give(cli):
    frame().to_csv("data.csv")
    cli(FILE)
    settings = "lookback=24 horizon=8 trainer.max_epochs=2 dataset.benchmark=true output_dir=python"
    run = tsbench.run(*settings.split(), data=frame())
    assert run.result.test.mse == pytest.approx(result()["test"]["mse"])
    np.testing.assert_allclose(
        tsbench.load(run.folder).predict(frame()).iloc[:, 1:], predicted(cli).iloc[:, 1:], rtol=1e-5
    )
    swept = tsbench.sweep(*FILE.split(), "model=naive,dlinear")
    assert (
        sorted(swept["test.mse"])
        == sorted(tsbench.results()["test.mse"])
        == sorted(r["test"]["mse"] for r in results())
    )


def test_a_run_is_found_by_a_pattern_or_the_folder_above_but_never_guessed(cli):
    frame().to_csv("data.csv")
    cli("dataset.path=data.csv model=naive horizon=8 'output_dir=\"runs[1]\"'")
    expected = cli("predict 'run=\"runs[1]\"'").out
    cli("-m dataset.path=data.csv model=naive,ridge horizon=8")
    assert cli("predict run=outputs/*-naive-*").out == expected
    assert cli("predict run=outputs/*-ridge-*").out != expected
    with pytest.raises(UserError, match="holds 2 runs") as refused:
        tsbench.load("outputs")
    assert all(folder.name in str(refused.value) for folder in folders())


@pytest.mark.parametrize("command", ["predict", "inspect"])
def test_a_stored_run_is_put_on_the_device_that_is_named(cli, command):
    cli("model=ridge lookback=24 horizon=8 dataset.rows=600")
    assert cli(f"{command} run=outputs trainer.device=cpu").out == cli(f"{command} run=outputs").out
    cli(f"{command} run=outputs trainer.device=cuda:7", fails="trainer.device=cuda:7, but")
    cli(f"{command} run=outputs trainer.device=tpu", fails="trainer.device=tpu does not fit")
    cli(f"{command} run=outputs trainer.lr=1", fails="has no setting 'trainer.lr'")
