"""Each command as a user calls it, on a small file and on one of Electricity's size."""

from pathlib import Path

from benchmarks.cases import generated_file
from benchmarks.commands import measure
from benchmarks.tables import show

_SHAPES = ((3_000, 3), (26_304, 321))
_OLDER_SHARE = 0.9


def _commands(older: Path, newer: Path, out: Path) -> dict[str, list[str]]:
    """In order: the later ones use the runs of the earlier."""
    data, runs, run = f"dataset.path={older}", f"output_dir={out / 'runs'}", f"run={out / 'runs/*-dlinear-*'}"
    task = [data, "dataset.benchmark=true"]
    return {
        "`describe`": ["describe", data],
        "`predict` with `model=auto`": [
            "predict",
            data,
            f"output_dir={out / 'auto'}",
            f"out={out / 'auto.csv'}",
        ],
        "train `ridge`": [*task, "model=ridge", "recipe=compact", runs],
        "train `dlinear`": [*task, "model=dlinear", "recipe=compact", runs],
        "the same again": [*task, "model=dlinear", "recipe=compact", runs],
        "`ensemble` of the two": [*task, "model=ensemble", runs],
        "`report`": ["report", runs, "significance=true"],
        "`report` as HTML": ["report", runs, f"out={out / 'report.html'}"],
        "`predict`": ["predict", run, f"out={out / 'future.csv'}"],
        "`predict` from a newer file": ["predict", run, f"dataset.path={newer}", f"out={out / 'next.csv'}"],
        "`inspect` as HTML": ["inspect", run, f"out={out / 'run.html'}"],
        "`update`": ["update", run, f"dataset.path={newer}", f"output_dir={out / 'updated'}"],
        "`tune` `ridge`, 3 trials": [
            *("tune", *task, "model=ridge", "trials=3", "seeds=1", f"output_dir={out / 'tuned'}")
        ],
    }


def every_command(scratch: Path) -> None:
    rows: dict[str, list[float]] = {}
    for length, channels in _SHAPES:
        newer, out = generated_file(scratch, length, channels), scratch / f"commands{channels}"
        out.mkdir()
        lines = newer.read_text().splitlines(keepends=True)
        (older := out / "older.csv").write_text("".join(lines[: int(_OLDER_SHARE * length)]))
        for name, words in _commands(older, newer, out).items():
            rows.setdefault(name, []).append(measure("run.py", *words).seconds)
    header = [f"{length:,} x {channels}" for length, channels in _SHAPES]
    show("Every command, seconds", ["command", *header], [[name, *figures] for name, figures in rows.items()])
