"""Runs that the first release stored: one of every model, with the commands and forecasts that it gave."""

import io
import json
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from editing import cells, edit
from running import folders, result, results

from tsbench.core.spec import released_code
from tsbench.runs.code import release

ARCHIVE = Path(__file__).parents[1] / "stored" / "format1.tar.xz"
with tarfile.open(ARCHIVE) as archive:
    RELEASED = json.load(archive.extractfile("commands.json"))
    FORECASTS = sorted(Path(name).stem for name in archive.getnames() if name.startswith("forecasts/"))
# A file has had other defaults since, and these settings restore the old ones.
RESTORING = {"known": "covariates=false", "compact": "profile=true"}
COMMANDS = {
    name: line if name == "update" else f"{line} dataset.benchmark=true {RESTORING.get(name, '')}"
    for name, line in RELEASED.items()
}
# `update` now fits on all rows, so its command makes another run than it did.
FINISHED = [name for name in COMMANDS if not name.startswith(("interrupted", "failed", "unscored", "update"))]


@pytest.fixture(scope="module", autouse=True)
def as_released():
    """The source counts as a release here, so that these tests also pass while it is being edited."""
    released_code().update(release())
    yield
    released_code.cache_clear()


@pytest.fixture(autouse=True)
def stored(cli):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(filter="data")


def curve(output_dir):
    return [
        value for e in result(output_dir)["history"] for value in (e["train_loss"], e["val_mse"], e["lr"])
    ]


def test_reports_give_the_stored_scores_marked_as_made_by_older_code(cli):
    stored = {str(folder): record for folder, record in zip(folders("runs"), results("runs"), strict=True)}
    scored = [cell for cell in cells(cli, "output_dir=runs") if cell["status"] == "ok"]
    assert {folder: cell["mse"] for cell in scored for folder in cell["folders"]} == {
        folder: record["test"]["mse"] for folder, record in stored.items() if "test" in record
    }
    assert all(cell["outdated"] for cell in scored)
    assert "The loss is not finite" in cli("report output_dir=runs format=markdown").out


@pytest.mark.parametrize("name", FINISHED)
def test_the_same_command_trains_nothing_and_changes_no_record(cli, name):
    before = results("runs")
    ran = cli(COMMANDS[name])
    assert ("already finished" in ran.err, "[trial" in ran.err, "‡" in ran.out) == (True, False, True)
    assert results("runs") == before


@pytest.mark.parametrize("name", FORECASTS)
def test_forecasts_are_those_of_the_first_release(cli, name):
    ours = pd.read_csv(io.StringIO(cli(f"predict --config-dir mine run=runs/{name}").out))
    pd.testing.assert_frame_equal(ours, pd.read_csv(f"forecasts/{name}.csv"), rtol=1e-4)


@pytest.mark.parametrize("name", [name for name in FINISHED if name not in ("tune", "offsets", "zoned")])
def test_loss_curves_and_scores_are_those_of_the_first_release(cli, name):
    cli(f"{COMMANDS[name]} output_dir=again")
    assert curve("again") == pytest.approx(curve(f"runs/{name}"), rel=1e-3)
    assert result("again")["test"]["mse"] == pytest.approx(result(f"runs/{name}")["test"]["mse"], rel=1e-3)


@pytest.mark.parametrize("name", ["interrupted", "interrupted_own"])
def test_an_interrupted_run_resumes(cli, name):
    ran = cli(COMMANDS[name])
    assert ("resumed at step 9" in ran.err, "‡" in ran.out) == (True, True)
    assert curve(f"runs/{name}") == pytest.approx(curve(f"unbroken/{name}"), rel=1e-4)
    assert "already finished" in cli(COMMANDS[name]).err


def test_they_serve_inspect_update_ensemble_and_a_later_test_score(cli):
    mse = result("runs/autoformer")["test"]["mse"]
    assert f"{mse:.4f}" in cli("inspect run=runs/autoformer dataset.path=data.csv").out
    cli("update run=runs/informer dataset.path=newer.csv output_dir=updated")
    assert result("updated")["parent"] == folders("runs/informer")[0].name
    cli("update run=runs/ensemble dataset.path=newer.csv output_dir=ensemble")
    assert result("ensemble")["refitted"]
    members = "'model.runs=[runs/duet,runs/lightgbm,runs/own,runs/offsets]'"
    assert "over 3 runs" in cli(f"--config-dir mine {COMMANDS['ensemble']} {members}").err
    before = result("runs/unscored")
    cli(f"{COMMANDS['unscored']} score_test=true")
    after = result("runs/unscored")
    assert (after["format"], after["cost"]["train_seconds"]) == (2, before["cost"]["train_seconds"])
    assert after["test"]["windows"] == 53
    assert "already finished" in cli(COMMANDS["unscored"]).err


def test_an_old_update_serves_inspect_evaluate_and_a_new_update(cli):
    before, run = result("runs/update"), "run=runs/update dataset.path=newer.csv"
    assert f"{before['test']['mse']:.4f}" in cli(f"inspect {run}").out
    cli(f"evaluate {run} dataset.noise=1")
    assert result()["weights_of"] == folders("runs/update")[0].name
    assert "up to date" in cli(f"update {run}").err
    cli("update run=runs/dlinear dataset.path=newer.csv output_dir=runs/update")
    assert before in results("runs/update") and len(folders("runs/update")) == 2


def test_old_and_new_seeds_of_the_same_code_are_averaged(cli):
    for name in ("offsets", "own"):
        cli(f"-m {COMMANDS[name]} seed=0,1")
        assert [cell["seeds"] for cell in cells(cli, f"output_dir=runs/{name}")] == [2]


def test_a_zone_that_the_old_hash_left_out_tells_runs_apart(cli):
    cli(f"{COMMANDS['offsets']} dataset.timezone=Asia/Tokyo")
    assert len(folders("runs/offsets")) == 2


@pytest.mark.parametrize("seen_before", [False, True])
def test_an_edit_of_a_file_that_format_1_did_not_record_is_noticed(cli, seen_before):
    if seen_before:
        cli(COMMANDS["own"])
    edit("mine/own_helper.py", "0.5", "0.6")
    cli("predict --config-dir mine run=runs/own dataset.path=data.csv", fails="has been edited")
    shutil.copytree("runs/own", "old")
    assert "already finished" not in cli(COMMANDS["own"]).err
    assert result("old") in results("runs/own")
    assert "resumed" not in cli(COMMANDS["interrupted_own"]).err


def test_a_run_gains_a_new_metric_and_moves_to_noisy_inputs(cli):
    before = result("runs/dlinear")
    cli("evaluate run=runs/dlinear dataset.path=data.csv metrics=[smape]")
    after = result("runs/dlinear")
    assert after["test"]["mse"] == before["test"]["mse"] and 0 < after["test"]["original"]["smape"] < 200
    assert "already finished" in cli(COMMANDS["dlinear"]).err
    cli("evaluate run=runs/dlinear dataset.path=data.csv dataset.noise=1")
    assert result()["test"]["mse"] > before["test"]["mse"]
