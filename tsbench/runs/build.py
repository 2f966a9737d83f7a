"""From a config to its model and its metrics."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch.nn.parameter import is_lazy

from tsbench.attention.contract import AttentionFactory, Mechanism
from tsbench.config.checks import parameters_of
from tsbench.config.schema import Component, RunConfig
from tsbench.core.metrics import Metric
from tsbench.core.spec import AUTO, model_name
from tsbench.data.prepared import PreparedData
from tsbench.errors import UserError
from tsbench.evaluation.own_metrics import OwnMetric
from tsbench.models.contract import Shape, random_batch
from tsbench.models.covariates import Effect
from tsbench.models.pipeline import Pipeline
from tsbench.models.spread import Spread
from tsbench.runs.components import create, create_function, load


def shape_of(config: RunConfig, data: PreparedData) -> Shape:
    """To a model, a backtest's gap is a part of the horizon."""
    channels = len(data.channels)
    return Shape(
        config.lookback,
        data.splits.backtest.gap + config.horizon,
        channels,
        features=data.calendar.shape[1] + data.known_count,
        period=data.traits.period,
        targets=() if len(data.targets) == channels else tuple(data.target_positions),
        calendar=data.calendar_unit(data.options.calendar),
        seasons=data.traits.seasons,
        known=bool(data.options.holidays) + data.known_count,
    )


def build_model(config: RunConfig, shape: Shape, device: torch.device | str = "cpu") -> Pipeline:
    """Seeds torch with the config's seed first."""
    members = [
        build_model(member, replace(shape, lookback=member.lookback), device) for member in config.members
    ]
    torch.manual_seed(config.seed)
    offered: dict[str, Any] = {"shape": shape, "seed": config.seed, "device": torch.device(device)}
    if config.members_setting or config.searches:
        offered["members"] = members
    if config.attention is not None:
        cross = _mechanism(config.cross_attention) if config.cross_attention else None
        offered["attention"] = AttentionFactory(_mechanism(config.attention), cross)
    elif "attention" in parameters_of(load(config.model)):
        raise UserError(
            f"The file of model={config.model.name} must name its attention: "
            f"`_presets_: {{attention: full}}`."
        )
    model = create(config.model, **offered)
    norm = create(config.norm, channels=shape.channels) if config.norm.target else None
    period = shape.period if config.profile is True or config.profile == AUTO else int(config.profile)
    has_effect = config.covariates and shape.features > 0 and config.declarations.get("model._trained_", True)
    effect = Effect(shape, config.seed) if has_effect else None
    transform = "none" if config.transform == AUTO else config.transform  # checks build it before the choice
    name = model_name(config.settings)
    pipeline = Pipeline(model, shape, norm, period, name, transform, effect).to(device)
    if any(map(is_lazy, [*pipeline.parameters(), *pipeline.buffers()])):  # such layers size themselves on use
        with torch.no_grad():
            pipeline.eval()(random_batch(shape, 2, device))
        pipeline.train()
    if config.quantiles and pipeline.declares("gives_quantiles"):
        pipeline.keeps_quantiles = True
    elif config.quantiles and any(parameter.requires_grad for parameter in model.parameters()):
        pipeline.spread = Spread(shape, config.quantiles).to(device)
    return pipeline


def build_metrics(config: RunConfig, metrics: Sequence[Metric]) -> list[OwnMetric]:
    """The functions of those that are the user's."""
    components = {own.name: own for own in config.own_metrics}
    return [OwnMetric(each, create_function(components[each.name])) for each in metrics if each.version]


def _mechanism(component: Component) -> Mechanism:
    return functools.partial(create, component)
