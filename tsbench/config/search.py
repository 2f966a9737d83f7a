"""A model's search space, and the config file that holds a search's winner."""

from dataclasses import replace

import yaml

from tsbench.conf import BUILT_IN, read_yaml
from tsbench.config import overrides
from tsbench.config.overrides import Choice, Interval
from tsbench.config.schema import RunConfig
from tsbench.config.tree import GROUPS, nested
from tsbench.core.spec import MODEL_FILE, Settings

_ONE_SEARCH_EACH = (
    "model",
    "dataset",
    "horizon",
    "features",
    "recipe",
    "seed",
    MODEL_FILE,
    "trainer.monitor",
)
_OF_THE_TASK = ("dataset.", "backtest.", "quantiles")


def is_searched(choice: Choice) -> bool:
    several = len(choice.values) > 1 or isinstance(choice.values[0], Interval)
    return several and choice.key not in _ONE_SEARCH_EACH and not choice.key.startswith(_OF_THE_TASK)


def search_space(config: RunConfig, fixed: Settings, given: list[Choice]) -> list[Choice]:
    """The default space, widened to hold the untuned values; the user's ranges and values replace it."""
    common = read_yaml(BUILT_IN / "search.yaml")
    ranges = {
        key: text
        for key, text in (common | config.declarations.get("model._search_", {})).items()
        if text is not None
    }
    defaults = overrides.parse(f"{key}={text}" for key, text in ranges.items() if key in config.all_settings)
    space = {c.key: _widened(c, config.all_settings[c.key]) for c in defaults if c.key not in fixed}
    return list((space | {choice.key: choice for choice in given}).values())


def _widened(choice: Choice, value: float) -> Choice:
    if isinstance(first := choice.values[0], Interval):
        return replace(
            choice, values=[replace(first, low=min(first.low, value), high=max(first.high, value))]
        )
    return choice if value in choice.values else replace(choice, values=[value, *choice.values])


def config_file(settings: Settings, summary: str) -> str:
    """A primary config, to be passed back with --config-name."""
    groups = {
        "attention@cross_attention" if k == "cross_attention" else k: v
        for k, v in settings.items()
        if k in GROUPS
    }
    defaults = ["train", *({f"override {group}": name} for group, name in groups.items()), "_self_"]
    values = nested({key: value for key, value in settings.items() if key not in GROUPS})
    header = f"# {summary} Run it with: tsbench --config-name THIS_FILE\n"
    return header + yaml.safe_dump({"defaults": defaults, **values}, sort_keys=False, allow_unicode=True)
