"""One cell of a sweep, ready to run. Importing this does not import torch."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tsbench.config.schema import RunConfig
from tsbench.data.splits import SPLIT_NAMES, forecast_origins
from tsbench.data.task import Task
from tsbench.errors import UserError
from tsbench.store.folders import folder_name
from tsbench.store.records import Cell, Failure, NewerFormat, Result, read_result, write_record

OUT_OF_MEMORY = (
    "Lower trainer.batch_size (trainer.accumulate keeps the effective size), model.d_model, model.d_ff "
    "or lookback, or run fewer cells side by side."
)


@dataclass(frozen=True, eq=False)
class Job:
    config: RunConfig
    task: Task
    parent: Path | None = None  # the run whose weights training starts from
    members: tuple[Path, ...] = ()  # the runs of an ensemble

    @cached_property
    def cell(self) -> Cell:
        config, source = self.config, self.config.source
        if "dataset.path" in source:
            source["dataset.path"] = str(Path(str(source["dataset.path"])).expanduser().resolve())
        return Cell(
            model=config.model.name,
            dataset=config.dataset.name,
            lookback=config.lookback,
            horizon=config.horizon,
            seed=config.seed,
            features=config.features,
            recipe=config.settings["recipe"],
            settings=config.settings,
            variant=config.variant,
            data=self.task.summary,
            source=source,
            tuned=config.tuned,
            parent=self.parent.resolve().name if self.parent else None,
        )

    @cached_property
    def folder(self) -> Path:
        return Path(self.config.output_dir).expanduser() / folder_name(self.cell)

    def __str__(self) -> str:
        return describe_cell(self.cell)

    def check_rows(self) -> None:
        task, config = self.task, self.config
        for split, name in SPLIT_NAMES.items():
            origins = forecast_origins(task.borders, split, config.lookback, config.horizon)
            if not task.has_targets(slice(origins.start, origins.stop + config.horizon - 1)):
                raise UserError(f"The {name} split has no true value to score. Change dataset.split.")

    def stored_result(self) -> Result | None:
        try:
            return read_result(self.folder)
        except NewerFormat:
            raise
        except UserError:
            return None

    def is_finished(self) -> bool:
        result = None if self.config.rerun else self.stored_result()
        return result is not None and (result.test is not None or not self.config.score_test)

    def fail(self, reason: str) -> str:
        with suppress(UserError):  # a full disk has no room for this either; the sweep still reports it
            write_record(self.folder, Failure(**vars(self.cell), error=reason))
        return reason


def describe_cell(cell: Cell) -> str:
    variant = "".join(f" {key}={value}" for key, value in cell.variant.items())
    task = f"{cell.model} on {cell.data.label}, horizon {cell.horizon}, seed {cell.seed}"
    return f"{task},{variant}" if variant else task
