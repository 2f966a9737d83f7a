"""From a config to its model."""

import inspect
from typing import Any

import torch

from tsbench.attention.contract import AttentionFactory, Context, Mechanism
from tsbench.config.checks import parameters_of
from tsbench.config.registry import bind, load
from tsbench.config.schema import Component, RunConfig
from tsbench.data.task import Task
from tsbench.errors import UserError
from tsbench.models.contract import Shape
from tsbench.models.pipeline import Pipeline
from tsbench.store.code import fingerprint


def shape_of(config: RunConfig, task: Task) -> Shape:
    return Shape(
        config.lookback, config.horizon, len(task.channels), task.feature_count, task.series.step.period
    )


def build_model(config: RunConfig, shape: Shape) -> Pipeline:
    """Seeds torch with the config's seed first."""
    members = [build_model(member, shape) for member in config.members]
    torch.manual_seed(config.seed)
    offered: dict[str, Any] = {"shape": shape, "seed": config.seed, "members": members}
    context = Context()
    if config.attention is not None:
        cross = _mechanism(config.cross_attention) if config.cross_attention else None
        offered["attention"] = factory = AttentionFactory(_mechanism(config.attention), cross)
        context = factory.context
    elif "attention" in parameters_of(load(config.model)):
        raise UserError(
            f"The file of model={config.model.name} must name its attention: "
            f"`_presets_: {{attention: full}}`."
        )
    model = bind(config.model, **offered)()
    norm = bind(config.norm, channels=shape.channels)() if config.norm.target else None
    period = shape.period if config.profile is True else int(config.profile)
    return Pipeline(model, shape, norm, context, period, config.model.name)


def _mechanism(component: Component) -> Mechanism:
    return bind(component, later=("site",))


def code_of(model: Pipeline) -> dict[str, str]:
    """Fingerprints of the files that define the model's parts, torch's own aside."""
    modules = {cls.__module__ for part in model.modules() for cls in inspect.getmro(type(part))}
    return fingerprint(name for name in modules if name.partition(".")[0] not in ("torch", "builtins"))
