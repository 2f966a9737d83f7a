import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
from running import result

DOCS = Path(__file__).parents[2] / "docs"


def test_the_walk_through_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    Path("docs").symlink_to(DOCS)
    page = (DOCS / "forecasting.md").read_text(encoding="utf-8")
    shell, python = ("".join(re.findall(rf"```{kind}\n(.*?)```", page, re.S)) for kind in ("sh", "python"))
    subprocess.run(["bash", "-ec", shell], check=True)

    future = pd.read_csv("future.csv", parse_dates=["time"], index_col="time")
    newer = pd.read_csv("newer.csv", sep=";", decimal=",", index_col=0, parse_dates=True, dayfirst=True)
    truth = newer["load"].iloc[-24 * 42 :].head(48)
    assert list(future.index) == list(truth.index)
    assert truth.between(future["load_lo90"], future["load_hi90"]).mean() > 0.7
    assert (future["load"] - truth).abs().mean() < 25
    assert Path("future.png").read_bytes().startswith(b"\x89PNG")
    assert "itransformer" in result("updated")["parent"]

    names = {}
    exec(python, names)
    assert list(names["future"]["time"]) == list(truth.index)
    assert (len(names["table"]), len(names["everything"])) == (4, 5)
