"""Choosing runs by their settings."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from tsbench.core.result import Runs
from tsbench.core.spec import RunSpec
from tsbench.core.task import HANDICAPS
from tsbench.errors import UserError, did_you_mean
from tsbench.reporting.numbers import UNSET, setting_text


def select(runs: Runs, where: Mapping[str, Sequence[object]], options: Iterable[str] = ()) -> Runs:
    if not (folders := matching(runs.records, where, options)):
        raise UserError("Every run has a tag. Leave out tag=null.")
    return Runs(
        results={folder: result for folder, result in runs.results.items() if folder in folders},
        failures={folder: failure for folder, failure in runs.failures.items() if folder in folders},
        damaged=runs.damaged,
    )


def matching(
    records: Mapping[Path, RunSpec], where: Mapping[str, Sequence[object]], options: Iterable[str] = ()
) -> set[Path]:
    """The runs that have one of the given values for every key. `options` are offered for a mistyped key."""
    wanted = {key: {setting_text(value) for value in values} for key, values in where.items()}
    folders = set(records)
    for key, values in wanted.items():
        _check_setting(records.values(), key, options)
        spellings = {folder: spellings_of(record, key) for folder, record in records.items()}
        known = set().union(*spellings.values(), [setting_text(None)] if key == "tag" else [])
        if unknown := sorted(values - known):
            raise UserError(f"No run has {key}={unknown[0]}. {_hint(unknown[0], sorted(known))}")
        folders = {folder for folder in folders if values & spellings[folder]}
    if wanted and not folders and wanted != {"tag": {setting_text(None)}}:  # that all are tagged is no slip
        filters = " and ".join(f"{key}={','.join(sorted(values))}" for key, values in wanted.items())
        raise UserError(f"No run has {filters} together. Leave out one of these filters.")
    return folders


def shown_value(run: RunSpec, setting: str) -> object:
    """A user's files go by their own names, and a run that predates a handicap had none."""
    if setting.startswith("dataset.") and (name := setting.removeprefix("dataset.")) in HANDICAPS:
        return getattr(run.task, name)
    if setting == "test_stride":
        return run.task.test_stride
    if setting == "tag":
        return ",".join(run.tags) or UNSET
    if setting == "trained_on":
        return run.trained_on or run.task.label
    return {"dataset": run.task.label, "model": run.model}.get(setting, run.settings.get(setting, UNSET))


def check_setting(runs: Runs, key: str, options: Iterable[str] = ()) -> None:
    _check_setting(runs.records.values(), key, options)


def _check_setting(records: Iterable[RunSpec], key: str, options: Iterable[str]) -> None:
    known = {"tag", "trained_on"}.union(*(record.settings for record in records))
    if key not in known:
        raise UserError(f"No run has a setting '{key}'. {_hint(key, [*options, *sorted(known)])}")


def _hint(word: str, known: list[str]) -> str:
    """In a config file or in Python, a comma makes no list."""
    parts = [part.strip() for part in word.split(",")]
    if len(parts) > 1 and not set(parts).isdisjoint(known):
        return f"For several, write a list: [{', '.join(parts)}]."
    return did_you_mean(word, known)


def spellings_of(record: RunSpec, key: str) -> set[str]:
    """The values by which a filter on `key` finds this run."""
    if key == "tag":
        return set(record.tags) or {setting_text(None)}
    if (shown := shown_value(record, key)) == UNSET:
        return set()
    return {setting_text(shown), setting_text(record.settings.get(key, shown))}
