import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from running import SMALL, result, results

DOCS = Path(__file__).parents[2] / "docs"


def bash(line):
    return subprocess.check_output(["bash", "-ec", line], encoding="utf-8")


@pytest.fixture
def follow(cli, monkeypatch):
    """Runs a page's shell commands in an empty folder. Returns what they print, and the page's Python."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    Path("docs").symlink_to(DOCS)

    def run_line(line):
        """The shell splits a tsbench command into words, and this process runs it."""
        if not line.startswith("tsbench "):
            return bash(line)
        words = bash(rf"printf '%s\0' {line}").split("\0")
        return cli(shlex.join(words[1:-1])).out

    def run(name):
        page = (DOCS / name).read_text(encoding="utf-8")
        shell, python = (
            "".join(re.findall(rf"```{kind}\n(.*?)```", page, re.S)) for kind in ("sh", "python")
        )
        return "".join(map(run_line, shell.replace("\\\n", "").splitlines())), python

    return run


def test_the_page_on_time_series_library_runs_as_written(follow):
    printed, _ = follow("tslib.md")
    assert printed.startswith("tsbench model=dlinear")
    assert sorted(run["model"] for run in results("mine")) == ["Blend", "Blend", "dlinear"]
    assert result("final")["test"]["mse"] < result("final")["test"]["naive_mse"]
    assert len(pd.read_csv("future.csv")) == 48


def test_the_page_on_experiments_runs_as_written(follow):
    printed, _ = follow("experiments.md")
    assert "ridge (trained on demo" in printed and "dataset.train_fraction 0.1" in printed
    assert (len(results()), len(results("few"))) == (16, 6)


def test_the_example_loss_and_metric(cli):
    own = "trainer.loss=pinball loss.level=0.5,0.9 metrics=[smape,within]"
    cli(f"--config-dir {DOCS}/examples -m {SMALL} {own}")
    bias = {run["settings"]["loss.level"]: run["test"]["original"]["bias"] for run in results()}
    assert bias[0.9] > bias[0.5]


def test_the_walk_through_runs_as_written(follow, monkeypatch):
    monkeypatch.setattr("tsbench.runs.search._OVERHEAD", 0.95)  # leaves the search a few seconds
    _, python = follow("forecasting.md")
    future = pd.read_csv("future.csv", parse_dates=["time"], index_col="time")
    newer = pd.read_csv("newer.csv", sep=";", decimal=",", index_col=0, parse_dates=True, dayfirst=True)
    truth = newer["load"].iloc[-24 * 42 :].head(48)
    assert list(future.index) == list(truth.index)
    assert truth.between(future["load_lo90"], future["load_hi90"]).mean() > 0.7
    assert (future["load"] - truth).abs().mean() < 25
    assert Path("future.png").read_bytes().startswith(b"\x89PNG")
    assert [run["model"] for run in results("load") if "parent" in run] == ["ridge"]

    names = {}
    exec(python, names)
    assert list(names["future"]["time"]) == list(truth.index)
    assert len(names["table"]) == 4
