"""From configs to the runs that they ask for, with every mistake raised before work starts."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from tsbench.config.resolve import restore
from tsbench.config.schema import RunConfig
from tsbench.config.tree import ConfigTree
from tsbench.core.metrics import BUILT_IN_METRICS, Metric
from tsbench.core.result import MODEL, Result
from tsbench.core.spec import MEMBERS, Code, RunSpec, describe_run
from tsbench.data.prepared import PreparedData
from tsbench.errors import UserError
from tsbench.files import is_intact
from tsbench.progress import say
from tsbench.runs import format1
from tsbench.runs.code import Fingerprints, own_part
from tsbench.runs.components import create_function
from tsbench.runs.datasets import Datasets, Frame
from tsbench.runs.records import find_runs, read_record
from tsbench.runs.spec import PlannedRun, spec_of
from tsbench.runs.start import load_start, with_start
from tsbench.runs.store import Store, places_matching


class Planner:
    """Plans the runs of one command. It reads each dataset, source file and output folder once."""

    def __init__(self, tree: ConfigTree, frame: Frame | None = None) -> None:
        self.tree, self.datasets, self.fingerprints = tree, Datasets(frame), Fingerprints()
        self._stores: dict[Path, Store] = {}

    def plan(self, configs: Iterable[RunConfig]) -> list[PlannedRun]:
        """One checked run for each distinct config."""
        configs = list(configs)
        for note in dict.fromkeys(note for config in configs for note in config.notes):
            say(note)
        runs = list({run.folder: run for run in map(self.run, configs)}.values())
        check(runs)
        return runs

    def spec(self, config: RunConfig, data: PreparedData | None = None) -> RunSpec:
        config, data = (config, data) if data else self.datasets.prepared(config)
        with _naming(describe_run(config.settings, data.panel.label, config.variant)):
            return replace(spec_of(config, data, self.fingerprints.of(config.parts)), started=time.time())

    def run(
        self, config: RunConfig, data: PreparedData | None = None, source: Path | None = None, **origin: Any
    ) -> PlannedRun:
        """`source` holds the weights to start from, and `origin` the fields of the spec that say so."""
        config, data = (config, data) if data else self.datasets.prepared(config)
        members = self._members(config, data) if config.members_setting and not source else {}
        if members:
            settings = [member.settled for member in members.values()]
            restored = tuple(restore(self.tree, member) for member in settings)
            config = replace(config, all_settings=config.all_settings | {MEMBERS: settings}, members=restored)
        sources = {source.resolve(): read_record(source, Result)} if source else members
        if config.start_from and not source:
            config, sources = with_start(config, data)
        # A validation score, to all its digits, tells one training of a folder from another.
        starts_from = [f"{folder.name} {result.val.mse}" for folder, result in sources.items()]
        spec = replace(self.spec(config, data), starts_from=starts_from, **origin)

        def has_same_origins(folder: Path, stored: RunSpec) -> bool:
            if format1.is_format1(stored):  # it did not record the weights that it started from
                same = all(map(format1.is_format1, sources.values()))
                same &= stored.settings.get(MEMBERS) == spec.settings.get(MEMBERS)
            else:
                same = stored.starts_from == spec.starts_from
            return same and self._made_with(spec.own_code, folder, stored, data)

        store = self.store(Path(config.output_dir).expanduser())
        folder = store.folder_of(spec, has_same_origins)
        has_versions = bool(spec.own_code or members) or store.has_own_code_like(spec)
        return PlannedRun(
            spec, config, data, folder, source, tuple(members), has_versions, self.metrics(config)
        )

    def metrics(self, config: RunConfig) -> tuple[Metric, ...]:
        """Those that are shown, and the one that is monitored."""
        metrics = dict(BUILT_IN_METRICS)
        for own in config.own_metrics:
            version = self.fingerprints.version(own)
            metrics[own.name] = Metric(own.name, own.name, own.standardised, own.better, version)
        return tuple(metrics[name] for name in dict.fromkeys([*config.metrics, config.trainer.monitor]))

    def store(self, path: Path) -> Store:
        if path not in self._stores:
            self._stores[path] = Store(path)
        return self._stores[path]

    def _made_with(self, own_code: Code, folder: Path, stored: RunSpec, data: PreparedData) -> bool:
        if stored.own_code == own_code:
            return True
        if not (format1.is_format1(stored) and isinstance(stored, Result)):
            return False
        from tsbench.runs.load import Run

        return not Run(folder, self.tree).is_edited(own_code, data.panel)

    def _members(self, config: RunConfig, data: PreparedData) -> dict[Path, Result]:
        """The finished runs on an ensemble's task that today's code made."""
        spec, places = self.spec(config, data), config.all_settings[str(config.members_setting)]
        patterns = (
            [str(place) for place in (places if isinstance(places, list) else [places])] if places else []
        )
        patterns = patterns or [config.output_dir]
        calendar = data.calendar_unit(config.data.calendar)
        by_name = {
            folder.name: (folder.resolve(), result)
            for pattern in patterns
            for place in places_matching(pattern)
            for folder, result in find_runs(place).results.items()
            if (result.task, result.task.columns) == (spec.task, spec.task.columns)
            and data.calendar_unit(result.settings["dataset.calendar"]) == calendar
            and MEMBERS not in result.settled
        }
        members = {}
        for _, (folder, result) in sorted(by_name.items()):
            own_code = own_part(self.fingerprints.of(restore(self.tree, result.settled).parts))
            if not is_intact(folder / MODEL):
                say(f"{folder} is left out of the ensemble: its {MODEL} is missing or damaged.")
            elif not self._made_with(own_code, folder, result, data):
                say(f"{folder} is left out of the ensemble: its code has been edited since.")
            else:
                members[folder] = result
        if len(members) < 2:
            raise UserError(
                f"{spec}: an ensemble needs two or more finished runs with the same data, known inputs, "
                f"lookback, horizon and calendar; {' and '.join(patterns)} has {len(members)}. "
                f"Train them first, or change {config.members_setting}."
            )
        return members


def check(runs: list[PlannedRun]) -> None:
    """Runs that differ in their seed alone are checked once."""
    distinct = {
        (run.data, repr(run.spec.settings | {"seed": 0})): run for run in runs if not run.was_finished
    }
    for run in distinct.values():
        with _naming(run):
            run.data.check_truth(run.config.lookback)
            _check_alignment(run)
            _check_functions(run)
            _check_model(run)


def _check_alignment(run: PlannedRun) -> None:
    if run.config.align and not (run.data.splits.aligned or run.source):
        raise UserError(
            "align=true needs a backtest whose stride is a whole number of seasons, on dated rows "
            "that cover 240 seasons or more."
        )


def _check_functions(run: PlannedRun) -> None:
    from tsbench.runs.build import build_metrics
    from tsbench.training.losses import check_loss

    config, folds, targets = run.config, run.spec.task.folds, len(run.data.targets)
    check_loss(create_function(config.loss), (config.horizon, targets), config.trainer)
    windows = max(sum(len(fold.origins(split)) for fold in folds) for split in run.splits)
    for metric in build_metrics(config, run.metrics):
        metric.is_by_value((windows, config.horizon, targets))


def _check_model(run: PlannedRun) -> None:
    from tsbench.runs.build import build_model, shape_of
    from tsbench.runs.tracking import check_installed

    check_installed(run.config.trainer)
    try:
        model = build_model(run.config, shape_of(run.config, run.data))
        if run.config.start_from and not run.spec.weights_of:
            load_start(model, Path(run.config.start_from), run.data.roles.columns)
    except UserError:
        raise
    except Exception:
        return  # not a mistake in the settings, such as too little memory: it fails that run alone


@contextmanager
def _naming(run: object) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{run}: {error}") from error
