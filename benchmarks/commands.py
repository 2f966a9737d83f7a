"""Whole commands, from the shell's point of view: time and peak memory."""

import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.cases import COMPARED, Case, generated_file
from benchmarks.contenders.ours import TREE, settings_of
from benchmarks.contenders.protocol import ROOT
from benchmarks.contenders.tslib import flags
from benchmarks.tables import show
from tsbench.config.datasets import Tasks
from tsbench.config.resolve import resolve

EPOCHS = 10
_HORIZONS, _SEEDS = (96, 192, 336, 720), (0, 1, 2)


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def measure(*command: str, status: int = 0) -> Usage:
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, *command], stdout=output, stderr=output, cwd=ROOT)
        _, code, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0)
        if os.waitstatus_to_exitcode(code) != status:
            raise RuntimeError(f"{' '.join(command)} failed:\n{output.read()[-2000:]}")
        return Usage(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), output.read())


def etth1() -> Path:
    config = resolve(TREE, {"dataset": "etth1"})
    Tasks().series(config)  # downloads it if need be
    return Path(config.data_dir, config.dataset.options["file"]).resolve()


def ours_on_etth1(case: Case, epochs: int, output_dir: Path, *more: str) -> Usage:
    """Equal work: every epoch runs, and keeps its short last batch as the peer does."""
    settings = settings_of(case) | {"dataset": "etth1", "data_dir": etth1().parent, "output_dir": output_dir}
    settings |= {"trainer.max_epochs": epochs, "trainer.patience": epochs, "trainer.drop_last": False}
    words = [f"{key}={value}" for key, value in (settings | {"trainer.lr": 1e-4}).items()]
    return measure("run.py", "-m", *words, "rerun=true", *more)


def tslib_on_etth1(checkout: str, case: Case, epochs: int) -> Usage:
    limits = ["--train_epochs", str(epochs), "--patience", str(epochs)]
    return measure("-m", "benchmarks.contenders.tslib", checkout, *flags(case, etth1(), "ETTh1"), *limits)


def whole_commands(checkout: str | None, scratch: Path) -> None:
    def peer(case: Case) -> float:
        return tslib_on_etth1(checkout, case, EPOCHS).seconds if checkout else math.nan

    by_name, times = {case.model: case for case in COMPARED}, {}
    for name in ("dlinear", "itransformer"):
        times[name] = ours_on_etth1(by_name[name], EPOCHS, scratch / name).seconds, peer(by_name[name])
    cells = [f"horizon={','.join(map(str, _HORIZONS))}", f"seed={','.join(map(str, _SEEDS))}"]
    # The peer takes one command a horizon. Its seeds cost the same, so one is timed.
    times["12 dlinear runs"] = (
        ours_on_etth1(by_name["dlinear"], EPOCHS, scratch / "sweep", *cells).seconds,
        len(_SEEDS) * sum(peer(replace(by_name["dlinear"], horizon=horizon)) for horizon in _HORIZONS),
    )
    rows = [[name, ours, theirs, theirs / ours] for name, (ours, theirs) in times.items()]
    show(f"Whole command on ETTh1, {EPOCHS} epochs, seconds", ["command", "tsbench", "TSLib", "ratio"], rows)


def large_files(scratch: Path) -> None:
    """Traffic's size, and ten times its rows."""
    file, longer = generated_file(scratch, 17_544, 862), scratch / "longer.csv"
    header, *lines = file.read_text().splitlines(keepends=True)
    dates = np.datetime_as_string(
        pd.date_range("2000-01-01", periods=10 * len(lines), freq="h").to_numpy(), "s"
    )
    with longer.open("w") as out:
        out.write(header)
        out.writelines(date + line[line.index(",") :] for date, line in zip(dates, lines * 10, strict=True))
    del lines
    rows = []
    for label, path in (("17,544 x 862", file), ("175,440 x 862", longer)):
        task = ["dataset=file", f"dataset.path={path}", "horizon=720", "trainer.max_epochs=1"]
        usage = measure("run.py", "model=dlinear", *task, f"output_dir={scratch / 'large'}")
        rows.append([label, usage.seconds, usage.megabytes])
    show("dlinear at horizon 720: read, one epoch, validation and test", ["file", "seconds", "peak MB"], rows)


def latency(scratch: Path) -> None:
    measure("run.py", "model=naive", f"output_dir={scratch / 'one'}")
    (original,) = (scratch / "one").glob("*/result.json")
    record = json.loads(original.read_text())
    for index in range(1000):
        changes = {"model": f"model{index % 50}", "horizon": _HORIZONS[index // 50 % 4], "seed": index // 200}
        folder = shutil.copytree(original.parent, scratch / "many" / str(index))
        (folder / "result.json").write_text(
            json.dumps(record | changes | {"settings": record["settings"] | changes})
        )
    commands = {
        "--help": (["--help"], 0),
        "list": (["list"], 0),
        "a config error": (["model=informer", "model.d_modle=8"], 1),
        "report over 1,000 runs": (["report", f"output_dir={scratch / 'many'}"], 0),
    }
    rows = [
        [name, statistics.median(measure("run.py", *words, status=status).seconds for _ in range(3))]
        for name, (words, status) in commands.items()
    ]
    show("Commands that train nothing, seconds", ["command", "seconds"], rows)
