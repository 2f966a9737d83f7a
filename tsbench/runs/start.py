"""start_from=RUN: training from the weights that another run was scored with."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tsbench.config.schema import RunConfig
from tsbench.core.result import MODEL, RESULT, Result
from tsbench.core.spec import AUTO, model_name
from tsbench.data.prepared import PreparedData
from tsbench.errors import UserError
from tsbench.runs.records import read_record
from tsbench.runs.store import locate_run

if TYPE_CHECKING:  # planning does not wait for torch
    from tsbench.models.pipeline import Pipeline

_LEARNED = ("model.", "norm.", "projectors.")  # these must fit; a profile is the data's, so is fitted anew
_OF_THE_COLUMNS = ("effect.", "spread.")  # each is taken over where the columns are the same and it fits


def with_start(config: RunConfig, data: PreparedData) -> tuple[RunConfig, dict[Path, Result]]:
    """The config with the run's own folder, and with its values for settings that are left open."""
    folder = locate_run(str(config.start_from)).resolve()
    source = read_record(folder, Result)
    ours, theirs = (
        (model_name(settings), settings.get("model.checkpoint"))
        for settings in (config.settings, source.settings)
    )
    if ours != theirs:
        named = f"model={theirs[0]}" + (f" model.checkpoint={theirs[1]}" if theirs[1] else "")
        raise UserError(f"start_from={config.start_from} holds the weights of another model. Use {named}.")
    is_later = any(source.task.borders[split] > data.splits.borders[split] for split in (0, 1))
    if source.task.fingerprint == data.fingerprint and is_later:
        raise UserError(
            f"start_from={config.start_from} has learned from rows that this run is scored on. "
            "Give both runs the same dataset.split or backtest."
        )
    values: dict[str, object] = {"start_from": str(folder)}
    takes_any_lookback = "model._context_" in config.declarations
    if config.overrides.get("lookback") in (None, AUTO) and not takes_any_lookback:
        config, values["lookback"] = replace(config, longest_lookback=None), source.lookback
    for key in ("profile", "transform"):
        if config.all_settings[key] == AUTO:
            values[key] = source.settled.get(key, config.defaults[key])
    variant = config.variant | {"start_from": folder.name}
    return replace(config.with_values(**values), variant=variant), {folder: source}


def load_start(model: "Pipeline", folder: Path, columns: list[str]) -> None:
    """`columns` are those that `model` is given."""
    from tsbench.training.checkpoint import load

    if not any(parameter.requires_grad for parameter in model.parameters()):
        raise UserError(
            f"{model.name} trains no weights by gradient, so start_from has no use. "
            "A pretrained model needs model.finetune=head or all."
        )
    if not (folder / RESULT).exists():
        raise UserError(f"{folder}, which this run starts from, is gone. Put it back, or train a new run.")
    stored = load(folder / MODEL)

    def shapes(weights: dict[str, Any], parts: str | tuple[str, ...]) -> dict[str, str]:
        named = ((name, value) for name, value in weights.items() if name.startswith(parts))
        return {name: f"of shape {tuple(getattr(value, 'shape', ()))}" for name, value in named}

    weights, own = stored["weights"], model.state_dict()
    found, needed = shapes(weights, _LEARNED), shapes(own, _LEARNED)
    for name, _ in sorted(found.items() ^ needed.items()):
        raise UserError(
            f"The weights of {folder.name} do not fit: {name} is {found.get(name, 'absent')} there and "
            f"{needed.get(name, 'absent')} here. Use that run's lookback, horizon, norm and model settings. "
            "Weights that are tied to columns also need as many columns."
        )
    parts = list(_LEARNED)
    if list(stored["columns"]) == columns:
        parts += [part for part in _OF_THE_COLUMNS if shapes(weights, part) == shapes(own, part)]
    model.load_state_dict(own | {name: weights[name] for name in shapes(weights, tuple(parts))})
