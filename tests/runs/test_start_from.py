"""Training from the weights of a stored run."""

import shutil

import pytest
import torch
from running import SMALL, folders, frame, result, results, stored

FROZEN = "trainer.lr=1e-12 trainer.max_epochs=1"


def assert_same_weights(found, expected):
    names = [name for name in expected if name.startswith("model.")]
    assert names
    for name in names:
        torch.testing.assert_close(found[name], expected[name], atol=1e-7, rtol=0)


def test_the_training_the_backtest_and_the_final_fit_begin_with_the_stored_weights(cli):
    cli(f"{SMALL} model=dlinear trainer.lr=0.01 output_dir=source")
    frame().to_csv("data.csv")
    line = "model=dlinear dataset.path=data.csv horizon=8 backtest.origins=4 start_from=source"
    cli(f"{line} {FROZEN} trainer.epoch_steps=2")
    assert result()["settings"]["lookback"] == 24
    assert_same_weights(stored()["weights"], stored("source")["weights"])
    assert_same_weights(torch.load(folders()[0] / "final.pt")["weights"], stored("source")["weights"])
    cli(f"{line} trainer.max_epochs=0 output_dir=untrained")
    assert result()["test"]["mse"] == pytest.approx(result("untrained")["test"]["mse"], rel=1e-4)
    shutil.rmtree("source")
    cli(f"predict run={folders()[0]}")


def test_the_weights_are_a_part_of_the_runs_identity_and_of_its_name_in_a_report(cli):
    line = f"{SMALL} model=dlinear"
    cli(f"{line} output_dir=source")
    (source,) = folders("source")
    for start in ("null", "source", source):
        cli(f"{line} start_from={start}")
    plain, started = sorted(results(), key=lambda run: len(run["starts_from"]))
    assert started["val"]["mse"] < plain["val"]["mse"]
    assert f"start_from={source.name}" in cli("report format=markdown").out


def test_weights_that_do_not_fit_or_that_know_the_scored_rows_are_refused(cli):
    cli(f"{SMALL} model=rlinear output_dir=source")
    frame()[["load"]].to_csv("one.csv")
    line = f"{SMALL} start_from=source"
    cli(f"{line} model=dlinear", fails="Use model=rlinear")
    cli(f"{line.replace('horizon=8', 'horizon=9')} model=rlinear", fails="(9,) here")
    cli("model=rlinear norm=revin dataset.path=one.csv horizon=8 start_from=source", fails="as many columns")
    cli(f"{line} model=rlinear dataset.split=5:1:4", fails="rows that this run is scored on")
    cli(f"{SMALL} model=ridge output_dir=ridge")
    cli(f"{SMALL} model=ridge start_from=ridge", fails="trains no weights by gradient")
    cli(f"{SMALL} start_from=nowhere", fails="There is no run at nowhere")
    assert not folders()
