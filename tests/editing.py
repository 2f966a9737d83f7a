"""A user's own model in files that tests really edit, and a copy of tsbench to edit."""

import json
import shutil
from pathlib import Path

import tsbench.conf
from forked import run_command

import tsbench

OWN = (
    "--config-dir mine model=own lookback=24 horizon=8 dataset.rows=600 trainer.max_epochs=2 trainer.lr=0.01"
)
MODEL = '''"""My model."""
import os, pathlib, signal
from torch import nn
from parts.helper import squash


class Own(nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.map, self.steps = nn.Linear(shape.lookback, shape.horizon), 0

    def forward(self, batch):
        self.steps += self.training
        if self.steps == 5 and pathlib.Path("interrupt").exists():
            os.remove("interrupt")
            signal.raise_signal(signal.SIGINT)
        return squash(self.map(batch.history.mT).mT)


class Other(Own):
    def forward(self, batch):
        return -super().forward(batch)
'''


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def edit(path, old, new):
    text = Path(path).read_text(encoding="utf-8")
    assert old in text
    write(path, text.replace(old, new))


def write_own_model():
    write("mine/model/own.yaml", "_target_: own.Own\n")
    write("mine/own.py", MODEL)
    write("mine/parts/helper.py", "def squash(x):\n    return 1.0 * x\n")


def edit_helper(old="1.0", new="0.1"):
    edit("mine/parts/helper.py", old, new)


def cells(cli, more=""):
    return json.loads(cli(f"report format=json {more}").out)["cells"]


def checkout():
    """Copies the package into ./checkout, and returns a function that runs a command with that copy."""
    skip = shutil.ignore_patterns("conf")
    shutil.copytree(tsbench.__path__[0], "checkout/tsbench", ignore=skip)
    shutil.copytree(tsbench.conf.__path__[0], "checkout/tsbench/conf", ignore=skip)

    def call(line, prelude="", status=0):
        without_bytecode = f"import sys; sys.dont_write_bytecode = True\n{prelude}"
        ran = run_command(line, without_bytecode, first_on_path=str(Path("checkout").resolve()))
        assert ran.returncode == status, ran.stderr
        return ran.stdout + ran.stderr

    return call
