"""One run in two real processes, which meet on loopback."""

import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from forked import run_python
from running import folders, numbers, result, results, stored

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")

RUN_PY = Path(__file__).parents[2] / "run.py"
# 385 training windows, so that each epoch's last batch holds one, which cannot be divided.
TASK = "lookback=24 horizon=12 dataset.rows=600"
TRAINER = "trainer.max_epochs=3 trainer.lr=0.01"
# A forked process that succeeds waits for the launcher, so it must no longer ignore its SIGTERM.
FORKED_RUN_PY = """
import signal
from tsbench.cli import main

try:
    main()
finally:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
"""
MODEL = """
import os
from pathlib import Path

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self, shape, dropout: float, fails_in: int):
        super().__init__()
        self.map, self.drop = nn.Linear(shape.lookback, shape.horizon), nn.Dropout(dropout)
        self.unused, self.fails_in, self.steps = nn.Linear(2, 2), fails_in, 0

    def forward(self, batch):
        rank = int(os.environ.get("RANK", 0))
        self.steps += self.training
        with Path(f"seen-{rank}").open("a") as log:
            print(int(self.training), *batch.origin.tolist(), file=log)
        if self.steps == 5 and rank == self.fails_in:
            raise ValueError("it broke")
        if self.steps == 20 and Path(f"signal-{rank}").exists():
            os.kill(os.getpid(), int(Path(f"signal-{rank}").read_text()))
        return self.map(self.drop(batch.history.mT)).mT
"""


@pytest.fixture(autouse=True)
def own_model(cli, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    Path("conf/model").mkdir(parents=True)
    Path("forked_run.py").write_text(FORKED_RUN_PY)
    Path("conf/logging_net.py").write_text(MODEL)
    Path("conf/model/net.yaml").write_text("_target_: logging_net.Net\ndropout: 0.0\nfails_in: -1\n")


def torchrun(line, as_typed=False):
    """Unless `as_typed`, the launcher forks its processes, which spares three imports of torch."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launcher = f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}".split()
    words = [*launcher, RUN_PY if as_typed else "forked_run.py", "--config-dir", "conf", *shlex.split(line)]
    if as_typed:
        command = [sys.executable, "-m", "torch.distributed.run", *words]
        return subprocess.run(command, capture_output=True, text=True, timeout=120)
    return run_python(
        "from torch.distributed.run import main; main()", ["--start-method=fork", "--run-path", *words]
    )


def seen(rank, training):
    lines = [line.split() for line in Path(f"seen-{rank}").read_text().splitlines()]
    return [list(map(int, origins)) for flag, *origins in lines if int(flag) == training]


def curves(output_dir):
    epochs = [epoch for run in results(output_dir) for epoch in run["history"]]
    return [epoch[key] for epoch in epochs for key in ("train_loss", "val_mse")]


def test_two_processes_train_what_one_does(cli):
    variants = "trainer.accumulate=1,2 trainer.monitor=mse,mae trainer.ema=0.5"
    sweep = f"-m model=net,ridge,dlinear {TASK} {TRAINER} {variants}"
    ran = torchrun(f"{sweep} output_dir=two", as_typed=True)
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.count("test errors") == 1
    assert " s on cpu in 2 processes; " in ran.stderr
    assert "FutureWarning" not in ran.stderr
    cli(f"--config-dir conf {sweep} output_dir=one")
    assert [folder.name for folder in folders("two")] == [folder.name for folder in folders("one")]
    assert curves("two") == pytest.approx(curves("one"), rel=1e-4)
    for two, one in zip(results("two"), results("one"), strict=True):
        assert two["test"]["mse"] == pytest.approx(one["test"]["mse"], rel=1e-4)
        assert two["environment"]["processes"] == ("1" if two["model"] == "ridge" else "2")


def test_each_window_goes_to_one_process():
    ran = torchrun(f"model=net {TASK} trainer.max_epochs=1 trainer.batch_size=4 trainer.drop_last=true")
    assert ran.returncode == 0, ran.stderr
    batches = seen(0, training=True) + seen(1, training=True)
    assert {len(batch) for batch in batches} == {2}
    assert len({origin for batch in batches for origin in batch}) == 384
    # Of four validation batches each process takes two. The leader's later ones are the final scoring.
    batches = seen(0, training=False)[:2] + seen(1, training=False)
    origins = sorted(origin for batch in batches for origin in batch)
    assert origins == list(range(origins[0], origins[0] + result()["val"]["windows"]))


@pytest.mark.parametrize(("rank", "number", "seconds"), [(1, signal.SIGKILL, 0), (0, signal.SIGTERM, 600)])
def test_a_killed_run_resumes_to_the_same_weights(rank, number, seconds):
    line = f"model=net model.dropout=0.3 {TASK} {TRAINER} trainer.checkpoint_seconds={seconds}"
    assert torchrun(f"{line} output_dir=whole").returncode == 0
    Path(f"signal-{rank}").write_text(str(int(number)))
    assert torchrun(line).returncode != 0
    Path(f"signal-{rank}").unlink()
    assert "resumed at step" in torchrun(line).stderr
    assert numbers() == numbers("whole")
    torch.testing.assert_close(stored()["weights"], stored("whole")["weights"], rtol=0, atol=0)


@pytest.mark.parametrize("rank", [0, 1])
def test_an_error_in_either_process_is_named_and_ends_the_command(rank):
    ran = torchrun(f"-m model=net model.fails_in=-1,{rank},-2 {TASK} {TRAINER}")
    assert ran.returncode != 0
    assert "ValueError: it broke" in ran.stderr
    assert "gloo/transport" not in ran.stderr
    assert result()["settings"]["model.fails_in"] == -1


def test_a_run_that_diverges_costs_that_run_alone():
    ran = torchrun(f"-m model=net {TASK} trainer.max_epochs=2 trainer.lr=1e30,0.01")
    assert "The loss is not finite" in ran.stderr
    assert result()["settings"]["trainer.lr"] == 0.01


def test_a_search_prunes_in_both_processes():
    ran = torchrun(
        f"tune model=net {TASK} trainer.max_epochs=4 'trainer.lr=interval(1e-5,0.1)' trials=12 seeds=1"
    )
    assert ran.returncode == 0, ran.stderr
    assert "pruned" in ran.stderr
    assert "Process 1" not in ran.stderr


def test_a_launcher_is_refused_under_torchrun():
    assert "either torchrun or a launcher" in torchrun(f"-m {TASK} seed=0,1 hydra/launcher=joblib").stderr


def test_the_tasks_of_a_cluster_job_train_one_run(cli):
    launcher = "hydra/launcher=submitit_local hydra.launcher.tasks_per_node=2"
    cli(f"--config-dir conf -m model=net {TASK} {TRAINER} {launcher}")
    cli(f"--config-dir conf model=net {TASK} {TRAINER} output_dir=one")
    assert result()["environment"]["processes"] == "2"
    assert curves("outputs") == pytest.approx(curves("one"), rel=1e-4)
