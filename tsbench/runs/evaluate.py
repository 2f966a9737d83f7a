"""The run that scores another's weights, untouched, on other data or on corrupted inputs."""

from dataclasses import replace

from tsbench.config.resolve import resolve, restore
from tsbench.config.schema import RunConfig
from tsbench.core.result import FINAL, MODEL, Result
from tsbench.core.spec import Settings
from tsbench.data.prepared import PreparedData
from tsbench.errors import UserError
from tsbench.runs.fit import Learner
from tsbench.runs.load import Run
from tsbench.runs.plan import Planner
from tsbench.runs.records import read_record
from tsbench.runs.spec import PlannedRun
from tsbench.runs.weights import SavedModel

# A model's inputs must stay as they were, so other data takes these from the run.
_CARRIED_OVER = {"features", "lookback", "horizon", "test_stride"}
_CARRIED_OVER |= {
    f"dataset.{name}" for name in ("target", "known", "holidays", "calendar", "season", "benchmark")
}
_CORRUPTION = ("dataset.noise", "dataset.mask", "dataset.noise_seed")


def evaluation(source: Run, overrides: Settings, planner: Planner) -> PlannedRun:
    stored = source.result
    if source.is_edited():
        raise source.edit_refusal()
    if stored.outdated:
        source.learner(source.prepare(None))  # refuses if this tsbench forecasts otherwise
    config, data = source.config({key: overrides[key] for key in filter(_keeps_the_data, overrides)}), None
    if not all(map(_keeps_the_data, overrides)):
        config, data = _on_other_data(source, config, overrides, planner)
    if data is None or _is_own_data(data, stored):
        config, data = _on_own_data(source, config, planner)
        trained_on = stored.trained_on
    else:
        trained_on = stored.trained_on or _describe(stored)
    origin = {"weights_of": source.folder.resolve().name, "parent": stored.parent, "tuned": stored.tuned}
    run = planner.run(config, data, source.folder, trained_on=trained_on, **origin)
    if replace(run.spec.task, lookback=0, folds=()) == replace(stored.task, lookback=0, folds=()):
        return replace(run, folder=source.folder)  # the run itself, which may gain a test score or a metric
    if not run.was_finished:  # weights that do not fit are refused before any run starts
        load_borrowed(run, Learner(replace(config, trainer=replace(config.trainer, device="cpu")), data))
    return run


def load_borrowed(run: PlannedRun, learner: Learner) -> tuple[Result, SavedModel]:
    """The scored weights of another run or, for an update, those that it forecasts with."""
    assert run.source is not None
    source, is_update = read_record(run.source, Result), not run.spec.weights_of
    saved = SavedModel.read(run.source, source.task, FINAL if is_update and source.refitted else MODEL)
    try:
        if is_update or _is_own_data(run.data, source):
            saved.load_into(learner.model)
        else:
            saved.transfer_to(learner)
    except UserError as error:
        raise UserError(f"{source}: {error}") from error
    return source, saved


def _keeps_the_data(key: str) -> bool:
    return key.partition(".")[0] != "dataset" or key in _CORRUPTION


def _is_own_data(data: PreparedData, stored: Result) -> bool:
    task = stored.task
    targets = data.panel.names_in_block(data.targets)
    found = data.fingerprint, data.panel.zone, data.splits.borders, tuple(data.roles.columns), targets
    return found == (task.fingerprint, task.zone, task.borders, task.columns, task.targets)


def _on_own_data(source: Run, config: RunConfig, planner: Planner) -> tuple[RunConfig, PreparedData]:
    """With the split, the scale and the training rows of the stored run."""
    stored = source.result
    settings = config.all_settings | {"dataset.train_fraction": stored.task.train_fraction}
    config = replace(restore(source.tree, settings), variant=stored.variant)
    data = source.own_data(planner.datasets.panel(config))
    return config, replace(data, options=config.data, scale=stored.task.scale)


def _on_other_data(
    source: Run, own_config: RunConfig, overrides: Settings, planner: Planner
) -> tuple[RunConfig, PreparedData]:
    """With the target's own split and scale."""
    if not overrides.keys() & {"dataset", "dataset.path"}:
        key = next(key for key in overrides if not _keeps_the_data(key))
        raise UserError(
            f"{key} says how to read other data; name that with dataset=NAME or dataset.path=FILE."
        )
    settings = own_config.all_settings
    wanted = {
        key: value for key, value in settings.items() if key in _CARRIED_OVER or key.startswith("backtest.")
    }
    target = replace(resolve(source.tree, wanted | overrides), model=own_config.model)
    data, calendar = planner.datasets.prepared(target)[1], own_config.data.calendar
    settings = {key: value for key, value in settings.items() if key.partition(".")[0] != "dataset"}
    settings |= {
        key: value for key, value in target.all_settings.items() if key.partition(".")[0] == "dataset"
    }
    if (unit := source.prepare(None).calendar_unit(calendar)) != data.calendar_unit(calendar):
        settings["dataset.calendar"] = unit
    config = replace(restore(source.tree, settings), variant=source.result.variant)
    return config, _in_order(replace(data, options=config.data), source.result.task.columns)


def _in_order(data: PreparedData, columns: tuple[str, ...]) -> PreparedData:
    """Columns of the same names meet the weights that learned from them."""
    names = data.roles.columns
    if set(names) != set(columns) or set(data.channels) != set(columns[: len(data.channels)]):
        return data
    channels, known = list(columns[: len(data.channels)]), list(columns[len(data.channels) :])
    scaler = data.scaler[:, [names.index(name) for name in columns]]
    return replace(data, roles=replace(data.roles, channels=channels, known=known), scaler=scaler)


def _describe(stored: Result) -> str:
    task = stored.task
    return task.label if task.train_fraction == 1 else f"{100 * task.train_fraction:g}% of {task.label}"
