"""Repeating, resuming, failing, and surviving kills and full disks."""

import errno
import gc
import json
import os
import signal
import sys
from pathlib import Path

import pytest
import torch
from forked import run_command
from running import (
    FILE,
    SMALL,
    TINY,
    folders,
    frame,
    interrupt_at,
    numbers,
    result,
    results,
    start,
    wait_until,
)

# Dropout, random key samples, batch norm and a weight average: all the state that a resume must restore.
STATEFUL = f"{SMALL} model=informer {TINY} trainer.ema=0.9 trainer.max_epochs=3"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def test_the_record_has_the_promised_fields(cli):
    ran = cli(SMALL)
    record = result()
    assert [
        record[key] for key in ("format", "model", "dataset", "lookback", "horizon", "seed", "epochs")
    ] == [2, "dlinear", "demo", 24, 8, 0, 2]
    assert (record["test"]["windows"], record["cost"]["parameters"]) == (120 - 8 + 1, 2 * (24 * 8 + 8))
    assert min(record["cost"]["step_ms"], record["cost"]["train_seconds"], record["test"]["mae"]) > 0
    assert f"{record['test']['mse']:.3f}" in ran.out
    assert "synthetic" in ran.out
    assert "\r" not in ran.err  # no progress bar off a terminal
    assert cli("report").out.strip() == ran.out.strip()
    assert {path.name for path in folders()[0].iterdir()} - {".lock"} == {
        "result.json",
        "model.pt",
        "scores.npz",
    }


def test_the_same_seed_gives_the_same_numbers_alone_and_in_a_sweep(cli):
    cli(f"-m {STATEFUL} seed=1,0")
    cli(f"{STATEFUL} output_dir=alone")
    assert numbers("alone").items() < numbers().items()
    assert len({r["test"]["mse"] for r in results()}) == 2


def test_no_two_settings_share_a_folder_and_equal_ones_do(cli):
    cli(f"-m {SMALL} trainer.lr=1e-3,0.001,1e-2 trainer.weight_decay=0,0.0 trainer.checkpoint_seconds=5,9")
    assert len(folders()) == 2
    data = frame()
    for saved, count in ((data, 3), (data, 3), (data + 1, 4)):
        saved.to_csv("data.csv", lineterminator="\r\n" if len(folders()) == 3 else "\n")
        cli(FILE)
        assert len(folders()) == count


def test_a_repeat_skips_what_is_finished_unless_told_to_rerun(cli):
    cli(SMALL)
    written = (folders()[0] / "result.json").stat().st_mtime_ns
    assert "1 of 2 already finished" in cli(f"-m {SMALL} seed=0,1").err
    assert (folders()[0] / "result.json").stat().st_mtime_ns == written
    cli(f"{SMALL} rerun=true")
    assert (folders()[0] / "result.json").stat().st_mtime_ns > written


def test_a_result_of_older_model_code_is_flagged(cli):
    assert "older model code" not in cli(SMALL).out
    record = result()
    record["code"]["tsbench.models.dlinear"] = "0" * 12
    (folders()[0] / "result.json").write_text(json.dumps(record))
    assert "older model code" in cli(SMALL).out


def test_a_record_of_a_newer_format_is_left_alone(cli):
    cli(SMALL)
    path = folders()[0] / "result.json"
    path.write_text(newer := json.dumps(result() | {"format": 3}))
    cli(SMALL, fails="Upgrade tsbench")
    assert path.read_text() == newer


def test_a_failed_cell_is_recorded_and_the_others_go_on(cli):
    ran = cli(f"-m {SMALL} trainer.lr=1e30,1e-3,1e29 trainer.clip=null", fails="2 runs failed")
    assert ran.err.count("The loss is not finite") == 2
    assert [r["settings"]["trainer.lr"] for r in results()] == [1e-3]
    assert "failed" in cli("report").out


def test_running_out_of_memory_fails_that_cell_alone(cli):
    sizes = f"model.d_model=8 model.d_ff={2**52},8"
    cli(f"-m {SMALL} model=itransformer {sizes}", fails="Out of memory. Lower trainer.batch_size")
    assert len(folders()) == 1


@pytest.mark.parametrize("step", [5, 13, 20, 39])
def test_ctrl_c_loses_no_step_and_the_same_command_carries_on(cli, monkeypatch, step):
    cli(f"{STATEFUL} output_dir=unbroken")
    calls = interrupt_at(monkeypatch, step)
    assert cli(STATEFUL, fails="The same command carries on").status == 130
    assert f"resumed at step {step}" in cli(STATEFUL).err
    assert len(calls) == 39
    assert numbers() == numbers("unbroken")


def test_a_damaged_checkpoint_means_starting_over(cli, monkeypatch):
    cli(f"{STATEFUL} output_dir=unbroken")
    interrupt_at(monkeypatch, 5)
    cli(STATEFUL, fails="Stopped")
    next(Path().rglob("checkpoint.pt")).write_bytes(b"PK not a checkpoint")
    assert "starts over" in cli(STATEFUL).err
    assert numbers() == numbers("unbroken")


# Dies with a file written in full or in part, but not yet renamed.
KILL_WHILE_SAVING = """
import os, pathlib, signal
replace, seen = pathlib.Path.replace, []
def dying(self, target):
    seen.append(target.name)
    if seen.count({name!r}) == {count}:
        os.truncate(self, 100)
        os.kill(os.getpid(), signal.SIGKILL)
    return replace(self, target)
pathlib.Path.replace = dying
"""


@posix
def test_sigkill_at_every_kind_of_save_ends_with_the_numbers_of_an_unbroken_run(cli):
    cli(f"{STATEFUL} output_dir=unbroken")
    for name, count in [("checkpoint.pt", 9), ("checkpoint.pt", 11), ("model.pt", 1), ("result.json", 1)]:
        process = run_command(
            f"{STATEFUL} trainer.checkpoint_seconds=0", KILL_WHILE_SAVING.format(name=name, count=count)
        )
        assert (process.returncode, folders()) == (-signal.SIGKILL, [])
    assert "resumed" in cli(STATEFUL).err
    assert numbers() == numbers("unbroken")
    assert not list(Path().rglob("*.partial"))


@posix
def test_sigterm_saves_a_checkpoint_within_the_epoch(cli):
    prelude = (
        "import os, signal; from tsbench.training.optimizer import WeightAverage as W\n"
        "W.share_at = lambda self, step: step == 7 and os.kill(os.getpid(), signal.SIGTERM)"
    )
    assert run_command(SMALL, prelude).returncode == -signal.SIGTERM
    assert "resumed at step 7" in cli(SMALL).err


def test_two_processes_given_the_same_run_train_it_once(cli):
    cli(f"{STATEFUL} output_dir=alone")
    holding = (
        "import pathlib, time; from tsbench.training.loop import Trainer; fit = Trainer.fit\n"
        "def held(*a, **k):\n"
        "    pathlib.Path('training').mkdir()\n"  # fails if both train
        "    while not pathlib.Path('go').exists(): time.sleep(0.01)\n"
        "    return fit(*a, **k)\n"
        "Trainer.fit = held"
    )
    first, second = start(STATEFUL, holding), None
    try:
        wait_until(Path("training").exists, first)
        second = start(STATEFUL, holding)
        assert any("waiting for it" in line for line in second.stderr)
    finally:
        Path("go").touch()
    assert first.communicate()[0] == second.communicate()[0]
    assert (first.returncode, second.returncode) == (0, 0)
    assert numbers() == numbers("alone")


def test_a_full_disk_is_a_clear_error_and_leaves_earlier_results_whole(cli, monkeypatch):
    cli(SMALL)
    before = {path: path.read_bytes() for path in folders()[0].iterdir()}

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    cli(f"-m {SMALL} seed=0,1 rerun=true", fails="No space left on device. Earlier results are untouched")
    assert {path: path.read_bytes() for path in folders()[0].iterdir()} == before
    assert len(folders()) == 1


@pytest.mark.parametrize("model", ["fedformer", "nonstationary"])
def test_a_finished_cell_frees_its_weights_without_the_collector(cli, model):
    def weights():
        return sum(type(thing) is torch.nn.Parameter for thing in gc.get_objects())

    cli(f"{SMALL} model={model} {TINY}")  # first imports leave cycles of their own
    gc.collect()
    gc.disable()
    try:
        before = weights()
        cli(f"-m {SMALL} model={model} {TINY} seed=1,2")
        assert weights() == before
    finally:
        gc.enable()


def test_a_file_is_read_once_in_a_sweep(cli, monkeypatch):
    import tsbench.data.reading as reading

    frame().to_csv("data.csv")
    opened, open_table = [], reading.open_table
    monkeypatch.setattr(reading, "open_table", lambda *a: opened.append(a) or open_table(*a))
    cli(f"-m {FILE} model=naive,dlinear horizon=4,8 features=M,S")
    assert (len(opened), len(folders())) == (1, 8)
