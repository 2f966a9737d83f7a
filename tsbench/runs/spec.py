"""A run that is ready to be carried out. Importing this does not import torch."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tsbench.config.schema import RunConfig
from tsbench.core.metrics import Metric
from tsbench.core.result import FINAL, MODEL, Failure, NewerFormat, Result
from tsbench.core.spec import Code, RunSpec
from tsbench.core.task import Split
from tsbench.data.prepared import PreparedData
from tsbench.errors import UserError
from tsbench.files import is_intact
from tsbench.runs.code import own_part
from tsbench.runs.records import read_record, write_record
from tsbench.runs.tags import read_tags

OUT_OF_MEMORY = (
    "Lower trainer.batch_size (trainer.accumulate keeps the effective size), model.d_model, model.d_ff "
    "or lookback, or run fewer side by side."
)


def spec_of(config: RunConfig, data: PreparedData, code: Code) -> RunSpec:
    source = config.source
    if "dataset.path" in source:
        source["dataset.path"] = str(Path(str(source["dataset.path"])).expanduser().resolve())
    at_default = {key for key, value in config.defaults.items() if config.all_settings.get(key) == value}
    return RunSpec(
        task=data.task(
            config.dataset.name, config.features, config.longest_lookback or config.lookback, config.horizon
        ),
        settings=config.settings,
        chosen=[key for key in config.settings if key not in at_default],
        variant=config.variant,
        source=source,
        code=code,
        own_code=own_part(code),
        tuned=config.tuned,
    )


@dataclass(frozen=True, eq=False)
class PlannedRun:
    """A run's spec, with what is needed to carry it out."""

    spec: RunSpec
    config: RunConfig
    data: PreparedData
    folder: Path
    source: Path | None = None  # the run whose weights it starts from
    members: tuple[Path, ...] = ()  # the runs of an ensemble
    has_versions: bool = False  # whether its code, or that of a run like it, is the user's
    metrics: tuple[Metric, ...] = ()  # those that its scores must hold
    learned_from: int | None = None  # for an update from a short file: the first step that the weights know

    def __str__(self) -> str:
        return str(self.spec)

    def stored_result(self) -> Result | None:
        """The result to keep: none with rerun=true, or if the record or the weights are damaged."""
        try:
            result = read_record(self.folder, Result)
        except NewerFormat:
            raise
        except UserError:
            return None
        return result if not self.config.rerun and is_intact(self.folder / MODEL) else None

    def is_finished(self) -> bool:
        result = self.stored_result()
        if result is None or self.unscored(result):
            return False
        return not self.config.refits or self.has_final_fit(result)

    def has_final_fit(self, result: Result) -> bool:
        return result.refitted and is_intact(self.folder / FINAL)

    def unscored(self, result: Result) -> list[Split]:
        """The splits whose scores are missing, or lack a metric that is asked for."""
        stored = {split: result.scores(split) for split in self.splits}
        return [
            split
            for split, scores in stored.items()
            if scores is None or not all(metric.is_in(scores) for metric in self.metrics)
        ]

    @property
    def splits(self) -> list[Split]:
        has_test = any(fold.test for fold in self.spec.task.folds)
        return ["val", "test"] if self.config.score_test and has_test else ["val"]

    @property
    def tags(self) -> list[str]:
        """Those of earlier commands too, once the run has begun."""
        return read_tags(self.folder)

    was_finished = cached_property(is_finished)

    def fail(self, reason: str) -> str:
        with suppress(UserError):  # a full disk has no room for this either; the sweep still reports it
            write_record(self.folder, self.failure(reason))
        return reason

    def failure(self, reason: str) -> Failure:
        return Failure(**vars(self.spec), error=reason)
