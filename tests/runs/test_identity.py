"""No score or forecast outlives the code, data or settings that made it."""

import os
import py_compile
import re
from pathlib import Path

import pytest
from editing import OWN, cells, checkout, edit, edit_helper, write, write_own_model
from forked import run_command
from running import FILE, SMALL, TINY, folders, frame, numbers, result, results

import tsbench

# What a maintainer does before a release; see `make release-code`.
RELEASE = "import runpy; runpy.run_module('tsbench.runs.code', run_name='__main__')"


@pytest.fixture(autouse=True)
def own_model(cli):
    write_own_model()


def scores(output_dir="outputs"):
    return sorted(record["val"]["mse"] for record in results(output_dir))


def test_editing_an_imported_function_trains_anew_and_keeps_the_old_run(cli):
    cli(OWN)
    (old,) = scores()
    edit_helper()
    assert "already finished" not in cli(OWN).err
    cli(f"{OWN} output_dir=clean")
    assert scores() == sorted([old, *scores("clean")])
    assert old not in scores("clean")
    edit_helper("0.1", "1.0")
    assert "already finished" in cli(OWN).err


def test_comments_docstrings_layout_and_unrelated_files_are_not_code(cli):
    cli(OWN)
    edit("mine/own.py", "My model.", "A better description.")
    write("mine/parts/helper.py", '# Why.\ndef squash(x):\n    """Scale."""\n    return (1.0*x)\n')
    write("mine/unrelated.py", "x = 1\n")
    assert "already finished" in cli(OWN).err


@pytest.mark.parametrize(
    "importing",
    [
        "def squash(x):\n    from . import deep\n    return deep.FACTOR * x",
        "import importlib\nFACTOR = importlib.import_module('parts.' + 'deep').FACTOR",
        "import sys\nsys.path.append('mine/parts')\nfrom deep import FACTOR",
    ],
    ids=["late and relative", "by a computed name", "through sys.path"],
)
def test_imports_are_followed_however_they_are_written(cli, monkeypatch, importing):
    monkeypatch.syspath_prepend("nothing")  # restores sys.path afterwards
    write("mine/parts/deep.py", "FACTOR = 1.0\n")
    write("mine/parts/helper.py", f"def squash(x):\n    return FACTOR * x\n{importing}\n")
    cli(OWN)
    edit("mine/parts/deep.py", "1.0", "0.1")
    cli(OWN)
    assert len(set(scores())) == 2


def test_pointing_the_target_at_another_class_trains_anew(cli):
    cli(OWN)
    edit("mine/model/own.yaml", "own.Own", "own.Other")
    cli(OWN)
    assert len(set(scores())) == 2


def test_a_class_redefined_in_a_notebook_trains_anew(cli):
    write("mine/model/cell.yaml", "_target_: __main__.Net\n")
    cell = (
        "class Net(torch.nn.Module):\n    def forward(self, batch):\n"
        "        return {} * batch.history[:, :8]\n"
        f"tsbench.run('model=cell', *{SMALL.split()}, config_dir='mine')\n"
    )
    checkout()("list", "import torch, tsbench\n" + "".join(map(cell.format, (1.0, 1.0, 0.5))))
    assert len(set(scores())) == len(folders()) == 2


def test_an_edit_of_a_checkout_retrains_the_models_that_import_it():
    call, sweep = checkout(), f"-m {SMALL} model=dlinear,itransformer {TINY}"
    call(sweep)
    edit("checkout/tsbench/attention/softmax.py", "** -0.5", "** -0.1")
    assert "1 of 2 already finished" in call(sweep)
    edit("checkout/tsbench/training/losses.py", "error * error", "error**4")
    assert "already finished" not in call(sweep)
    assert len(set(scores())) == 5


def test_an_upgrade_retrains_nothing_and_its_weights_meet_no_other_forecast():
    call, dlinear = checkout(), "checkout/tsbench/models/dlinear.py"
    call(SMALL, RELEASE)
    forecast = call("predict run=outputs")
    edit("checkout/tsbench/training/losses.py", "error * error", "error.square()")
    upgraded = call(SMALL, RELEASE)
    assert ("already finished" in upgraded, "‡" in upgraded) == (True, True)
    assert call("predict run=outputs") == forecast
    edit(dlinear, "self.seasonal.bias + self.trend.bias", "self.trend.bias")
    assert "forecasts otherwise" in call("predict run=outputs", RELEASE, status=1)


def test_a_new_setting_at_its_default_matches_stored_runs():
    call = checkout()
    call(SMALL)
    edit("checkout/tsbench/conf/trainer/default.yaml", "patience: 5", "smoothing: 0.0\npatience: 5")
    edit("checkout/tsbench/training/options.py", "    patience:", "    smoothing: float\n    patience:")
    swept = call(f"-m {SMALL} seed=0,1")
    assert "1 of 2 already finished" in swept
    assert "over 2 seeds" in swept
    assert "already finished" not in call(f"{SMALL} trainer.smoothing=0.5")


def test_a_new_key_in_the_users_own_file_is_another_run(cli):
    edit("mine/own.py", "(self, shape)", "(self, shape, bias=True)")
    edit("mine/own.py", "shape.horizon)", "shape.horizon, bias)")
    cli(OWN)
    write("mine/model/own.yaml", "_target_: own.Own\nbias: false\n")
    cli(OWN)
    assert len(set(scores())) == 2


def test_an_edit_between_a_kill_and_the_resume_starts_again(cli):
    Path("interrupt").touch()
    cli(OWN, fails="Stopped")
    edit_helper()
    assert "resumed" not in cli(OWN).err
    cli(f"{OWN} output_dir=clean")
    assert numbers() == numbers("clean")


def test_a_report_shows_the_newest_version_and_never_averages_across_edits(cli):
    cli(f"-m {OWN} horizon=8,4")
    edit_helper()
    cli(f"-m {OWN} seed=1,2")
    newest = [record["test"]["mse"] for record in results() if record["seed"]]
    (cell,) = cells(cli)
    assert (cell["row"], cell["seeds"], cell["mse"]) == ("own", 2, pytest.approx(sum(newest) / 2))
    assert "2 run(s) of older code" in cli("report").out
    every = [(re.sub(r" \w+\)", ")", c["row"]), c["seeds"]) for c in cells(cli, "versions=all horizon=8")]
    assert every == [("own", 2), ("own (older code)", 1)]
    assert "older code" in cells(cli, "horizon=4")[0]["row"]
    assert sorted(tsbench.results()["superseded"]) == [False, False, True, True]


def test_old_weights_are_never_scored_through_new_code():
    call = checkout()  # a process a command, as in a shell
    call(f"{OWN} score_test=false")
    edit_helper()
    call(OWN)
    edit_helper("0.1", "1.0")
    call(OWN)
    call(f"{OWN} output_dir=clean")
    assert numbers("clean").items() <= numbers().items()


def test_an_ensemble_is_weighted_anew_when_a_member_is_retrained(cli):
    ensemble = f"--config-dir mine {SMALL} model=ensemble"
    cli(f"-m {OWN} model=own,naive")
    cli(ensemble)
    edit_helper()
    cli(ensemble, fails="its code has been edited since")
    cli(f"{OWN} rerun=true")
    assert "Weights over 2 runs" in cli(ensemble).err
    cli(f"-m {OWN} model=own,naive output_dir=clean")
    cli(f"{ensemble} output_dir=clean")
    assert cells(cli, "model=ensemble")[0]["mse"] == cells(cli, "model=ensemble output_dir=clean")[0]["mse"]
    assert "already finished" in cli(ensemble).err


def test_an_ensemble_notices_new_weights_under_the_same_code(cli):
    edit_helper("1.0", "float(open('factor').read())")
    write("factor", "1.0")
    cli(f"-m {OWN} model=own,naive")
    cli(f"--config-dir mine {SMALL} model=ensemble")
    write("factor", "0.1")
    cli(f"{OWN} rerun=true")
    assert "Weights over 2 runs" in cli(f"--config-dir mine {SMALL} model=ensemble").err


def test_a_search_starts_again_after_an_edit_and_with_rerun(cli):
    def trials(more=""):
        return re.findall(r"^\[trial .*", cli(f"tune {OWN} trials=2 seeds=1 {more}").err, re.M)

    first = trials()
    assert (len(first), trials()) == (2, [])
    assert trials("rerun=true") == first
    edit_helper()
    assert len(set(first + trials())) == 4


def test_stored_weights_never_go_through_code_that_forecasts_otherwise(cli):
    frame().to_csv("data.csv")
    frame(600).to_csv("newer.csv")
    cli(f"--config-dir mine {FILE} model=own")
    run = "--config-dir mine run=outputs"
    forecast = cli(f"predict {run}").out
    edit_helper("1.0 * x", "x")
    assert cli(f"predict {run}").out == forecast
    cli(f"inspect {run}")
    cli(
        f"predict {run} dataset.path=newer.csv", fails="has been edited"
    )  # nothing stored to test that against
    edit_helper("return x", "return 0.9 * x")
    for command in ("predict", "inspect", "update dataset.path=newer.csv"):
        cli(f"{command} {run}", fails="has been edited since it was trained (parts.helper)")


@pytest.mark.parametrize(("saved_in", "zone"), [("UTC", "Australia/Melbourne"), (None, "UTC")])
def test_another_time_zone_is_another_run_and_another_table(cli, saved_in, zone):
    frame().tz_localize(saved_in).to_csv("data.csv")
    cli(FILE)
    cli(f"{FILE} dataset.timezone={zone}")
    assert len(folders()) == 2
    assert f"time zone {zone}" in cli("report").out


def test_compact_gives_its_shared_settings_to_the_users_model(cli):
    cli(f"{OWN} recipe=compact")
    settings = result()["settings"]
    assert (settings["profile"], settings["trainer.loss"], settings["trainer.ema"]) == ("auto", "mae", 0.98)


def late_import(change_path=""):
    """Makes the own model import its helper in `forward`."""
    write_own_model()
    edit("mine/own.py", "from parts.helper import squash\n", "import sys\n")
    name = "far_helper" if change_path else "parts.helper"
    edit("mine/own.py", "        return squash", f"        {change_path or 'pass'}\n        return squash")
    edit("mine/own.py", "        return squash", f"        from {name} import squash\n        return squash")


def test_an_import_in_forward_reads_the_file_as_it_was_when_the_sweep_began(cli):
    late_import()
    cli(f"{OWN} output_dir=calm")
    editing = (
        "from tsbench.runs import sweep, launch; import pathlib; old = launch.complete\n"
        "def complete(*given):\n"
        "    pathlib.Path('mine/parts/helper.py').write_text('def squash(x): return 0 * x')\n"
        "    return old(*given)\n"
        "launch.complete = complete"
    )
    assert run_command(OWN, editing).returncode == 0
    assert numbers() == numbers("calm")


def test_an_edit_that_keeps_size_and_time_is_what_trains(cli):
    write_own_model()
    helper = Path("mine/parts/helper.py")
    py_compile.compile(helper)
    before = helper.stat()
    cli(f"{OWN} output_dir=before")
    edit_helper()
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run_command(OWN).returncode == 0
    assert result()["val"]["mse"] != result("before")["val"]["mse"]


def test_a_folder_added_to_the_path_inside_a_function_is_followed(cli):
    late_import("sys.path.append(os.path.dirname(__file__) + '/../far')")
    write("far/far_helper.py", "def squash(x):\n    return 1.0 * x\n")
    assert run_command(OWN).returncode == 0
    edit("far/far_helper.py", "1.0", "0.1")
    assert run_command(OWN).returncode == 0
    assert len({run["val"]["mse"] for run in results()}) == 2


def test_a_change_to_the_path_that_cannot_be_followed_is_refused(cli):
    late_import("place = 'far'; sys.path.append(place)")
    write("far/far_helper.py", "def squash(x):\n    return x\n")
    assert "far_helper.py is imported through a change to sys.path" in run_command(OWN).stderr
    assert not folders()


def test_after_an_undo_the_repeated_version_is_the_newest(cli):
    write_own_model()
    cli(OWN)
    (first,) = cells(cli)
    edit_helper()
    cli(OWN)
    assert cells(cli)[0]["mse"] != first["mse"]
    assert "(older code" in cli("predict run=outputs", fails="Name one").err
    edit_helper("0.1", "1.0")
    assert "already finished" in cli(OWN).err
    assert cells(cli) == [first]


def test_an_ensemble_is_marked_once_a_member_has_newer_code(cli):
    write_own_model()
    cli(f"-m {OWN} model=own,ridge")
    cli(f"{OWN} model=ensemble")
    assert "older code" not in cli("report").out
    edit_helper()
    cli(OWN)
    assert ["older code" in cell["row"] for cell in cells(cli)] == [True, False, False]


def test_a_stored_run_names_the_missing_config_dir(cli):
    write_own_model()
    cli(OWN)
    cli("predict run=outputs", fails="--config-dir")


def test_an_own_model_keeps_a_name_that_a_later_release_took(cli):
    write_own_model()
    cli(f"{OWN} output_dir=as_own")
    Path("mine/model/own.yaml").rename("mine/model/timesnet.yaml")
    cli(f"{OWN} model=timesnet")
    assert result()["val"] == result("as_own")["val"]
    cli("predict --config-dir mine run=outputs")
