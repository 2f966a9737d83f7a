"""Whole commands, from the shell's point of view: time and peak memory."""

import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.cases import COMPARED, Case, generated_file
from benchmarks.contenders.ours import TREE, settings_of
from benchmarks.contenders.protocol import ROOT
from benchmarks.contenders.tslib import NAMES, flags
from benchmarks.tables import show
from tsbench.config.resolve import resolve
from tsbench.core.spec import Settings
from tsbench.runs.datasets import Datasets

EPOCHS = 10
_MEMORY_LIMIT_MB = 2000
_HORIZONS, _SEEDS = (96, 192, 336, 720), (0, 1, 2)


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def measure(*command: str, status: int = 0, threads: int | None = None) -> Usage:
    environment = os.environ | ({"OMP_NUM_THREADS": str(threads)} if threads else {})
    with tempfile.TemporaryFile("w+") as output:
        started, peak = time.perf_counter(), 0.0
        arguments = [sys.executable, *command]
        process = subprocess.Popen(arguments, stdout=output, stderr=output, cwd=ROOT, env=environment)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(peak, _peak_so_far(process.pid))  # each run resets the kernel's figure
            time.sleep(0.005)
        seconds, (_, code, usage) = time.perf_counter() - started, ended
        output.seek(0)
        if os.waitstatus_to_exitcode(code) != status:
            raise RuntimeError(f"{' '.join(command)} failed:\n{output.read()[-2000:]}")
        if sys.platform == "darwin":  # on Linux this figure starts from the size of the parent
            peak = usage.ru_maxrss / 2**20
        return Usage(seconds, peak, output.read())


def _peak_so_far(pid: int) -> float:
    with suppress(OSError, IndexError):
        return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 2**10
    return 0.0


def etth1() -> Path:
    config = resolve(TREE, {"dataset": "etth1"})
    Datasets().panel(config)  # downloads it if need be
    return Path(config.data_dir, config.dataset.options["file"]).resolve()


def ours_on_etth1(settings: Settings, epochs: int, output_dir: Path, *more: str) -> Usage:
    """Equal work: every epoch runs, and keeps its short last batch as the peer does."""
    settings = settings | {"dataset": "etth1", "data_dir": etth1().parent, "output_dir": output_dir}
    settings |= {"trainer.max_epochs": epochs, "trainer.patience": epochs, "trainer.drop_last": False}
    words = [f"{key}={value}" for key, value in (settings | {"trainer.lr": 1e-4}).items()]
    return measure("run.py", "-m", *words, "rerun=true", *more)


def _peers_file_in_ours(checkout: str, case: Case, scratch: Path) -> float:
    (scratch / "reformer_pytorch.py").write_text("LSHSelfAttention = None")  # imported there, but not used
    file = Path(checkout, "models", f"{NAMES[case.model]}.py")
    settings: Settings = {"model": "tslib", "model.file": file, "trainer": "tslib"}
    if case.model != "dlinear":
        settings |= {f"model.{name}": getattr(case, name) for name in ("d_model", "d_ff", "dropout")}
    return ours_on_etth1(settings, EPOCHS, scratch / "files", "--config-dir", str(scratch)).seconds


def tslib_on_etth1(checkout: str, case: Case, epochs: int) -> Usage:
    limits = ["--train_epochs", str(epochs), "--patience", str(epochs)]
    return measure("-m", "benchmarks.contenders.tslib", checkout, *flags(case, etth1(), "ETTh1"), *limits)


def whole_commands(checkout: str | None, scratch: Path) -> None:
    def peer(case: Case) -> float:
        return tslib_on_etth1(checkout, case, EPOCHS).seconds if checkout else math.nan

    by_name, times = {case.model: case for case in COMPARED}, {}
    for name in ("dlinear", "itransformer"):
        case = by_name[name]
        times[name] = ours_on_etth1(settings_of(case), EPOCHS, scratch / name).seconds, peer(case)
        if checkout:
            times[f"its {NAMES[name]}.py"] = _peers_file_in_ours(checkout, case, scratch), times[name][1]
    cells = [f"horizon={','.join(map(str, _HORIZONS))}", f"seed={','.join(map(str, _SEEDS))}"]
    # The peer takes one command a horizon. Its seeds cost the same, so one is timed.
    times["12 dlinear runs"] = (
        ours_on_etth1(settings_of(by_name["dlinear"]), EPOCHS, scratch / "sweep", *cells).seconds,
        len(_SEEDS) * sum(peer(replace(by_name["dlinear"], horizon=horizon)) for horizon in _HORIZONS),
    )
    rows = [[name, ours, theirs, theirs / ours] for name, (ours, theirs) in times.items()]
    show(f"Whole command on ETTh1, {EPOCHS} epochs, seconds", ["command", "tsbench", "TSLib", "ratio"], rows)


def memory(scratch: Path) -> None:
    """Fails if a Traffic-sized run, its test pass included, reaches the documented limit."""
    file = generated_file(scratch, 17_544, 862)
    run = [
        "run.py",
        f"dataset.path={file}",
        "dataset.benchmark=true",
        "horizon=720",
        "trainer.max_steps=5",
        "rerun=true",
    ]
    usages = {
        threads: measure(*run, f"output_dir={scratch / 'memory'}", threads=threads) for threads in (1, 2)
    }
    rows = [[str(threads), usage.seconds, usage.megabytes] for threads, usage in usages.items()]
    show("dlinear on 17,544 x 862 at horizon 720, five steps", ["threads", "seconds", "peak MB"], rows)
    if max(usage.megabytes for usage in usages.values()) >= _MEMORY_LIMIT_MB:
        raise SystemExit(f"The peak must stay under {_MEMORY_LIMIT_MB} MB.")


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
        task = ["dataset.benchmark=true", f"dataset.path={path}", "horizon=720", "trainer.max_epochs=1"]
        usage = measure("run.py", "model=dlinear", *task, f"output_dir={scratch / 'large'}")
        rows.append([label, usage.seconds, usage.megabytes])
    show("dlinear at horizon 720: read, one epoch, validation and test", ["file", "seconds", "peak MB"], rows)


def latency(scratch: Path) -> None:
    measure("run.py", "-m", "model=naive", "horizon=24,48,96,192", f"output_dir={scratch / 'few'}")
    originals = sorted((scratch / "few").glob("*/result.json"))
    for index in range(10_000):
        original = originals[index // 50 % 4]
        record, changes = (
            json.loads(original.read_text()),
            {"model": f"model{index % 50}", "seed": index // 200},
        )
        folder = shutil.copytree(original.parent, scratch / "many" / str(index // 1000) / str(index))
        (folder / "result.json").write_text(
            json.dumps(record | changes | {"settings": record["settings"] | changes})
        )
    commands = {
        "--help": (["--help"], 0),
        "list": (["list"], 0),
        "a config error": (["model=informer", "model.d_modle=8"], 1),
        "report over 1,000 runs": (["report", f"output_dir={scratch / 'many/0'}"], 0),
        "report over 10,000 runs": (["report", f"output_dir={scratch / 'many'}"], 0),
    }
    rows = [
        [name, statistics.median(measure("run.py", *words, status=status).seconds for _ in range(3))]
        for name, (words, status) in commands.items()
    ]
    show("Commands that train nothing, seconds", ["command", "seconds"], rows)
