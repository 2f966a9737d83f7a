"""Reading Hydra's override grammar, and expanding a sweep into its runs."""

import functools
import itertools
import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, IntervalSweep, Override, Quote, QuotedString, Transformer
from hydra.errors import HydraException

from tsbench.errors import UserError

MAX_RUNS = 100_000


@dataclass(frozen=True)
class Interval:
    """A range for `tune` to search."""

    low: float
    high: float
    log: bool


@dataclass(frozen=True)
class Choice:
    """One override: its key, and one value or the several of a sweep."""

    key: str
    values: list[Any]
    text: str  # as typed

    def listed(self) -> list[Any]:
        """For options where a,b and [a,b] mean the same."""
        return self.values[0] if len(self.values) == 1 and isinstance(self.values[0], list) else self.values


def parse(
    arguments: Iterable[str | Choice], options_of: Callable[[str], list[str]] = lambda group: []
) -> list[Choice]:
    """A later override of a key replaces an earlier one."""
    choices: dict[str, Choice] = {}
    for argument in arguments:
        choice = argument if isinstance(argument, Choice) else _choice(argument, options_of)
        choices[choice.key] = choice
    return list(choices.values())


def _choice(text: str, options_of: Callable[[str], list[str]]) -> Choice:
    override = _parse_one(text)
    key = override.key_or_group + ("" if override.package is None else f"@{override.package}")
    key = {"attention@cross_attention": "cross_attention"}.get(key, key)
    return Choice(key, _values(override, options_of(key)), text)


def check_sweep(choices: list[Choice]) -> None:
    if (count := math.prod(len(choice.values) for choice in choices)) > MAX_RUNS or not count:
        raise UserError(f"This sweep has {count:,} runs; it needs from 1 to {MAX_RUNS:,}.")
    for choice in choices:
        if isinstance(choice.values[0], Interval):
            raise UserError(
                f"{choice.text}: a sweep needs separate values. To search a range, use tsbench tune."
            )


def expand(choices: list[Choice]) -> list[dict[str, Any]]:
    check_sweep(choices)
    keys = [choice.key for choice in choices]
    return [
        dict(zip(keys, values, strict=True)) for values in itertools.product(*(c.values for c in choices))
    ]


def single(choices: list[Choice], remedy: str) -> dict[str, Any]:
    for choice in choices:
        if len(choice.values) != 1:
            raise UserError(f"{choice.text} gives several values. {remedy} For a list, write [a,b].")
    return expand(choices)[0]


@functools.cache
def _parser() -> OverridesParser:
    return OverridesParser.create()


def _parse_one(text: str) -> Override:
    key, equals, value = text.partition("=")
    if not equals and not text.startswith("~"):
        raise UserError(f"'{text}' is not an override. Write KEY=VALUE, with no spaces around '='.")
    # Hydra wants quotes around most real file and column names, and the shell has already removed them.
    attempts = [text, f"{key}={quoted(value)}"]
    if value.startswith("[") and value.endswith("]"):
        attempts.insert(1, f"{key}=[{','.join(quoted(item.strip()) for item in value[1:-1].split(','))}]")
    for attempt in attempts:
        try:
            return _parser().parse_override(attempt)
        except HydraException:
            continue
    raise UserError(f"'{key}' is not the name of a setting. See tsbench --help.")


def quoted(value: str) -> str:
    return QuotedString(value, Quote.single).with_quotes()


def as_typed(value: Any) -> str:
    """The text that `parse` reads as this value."""
    if isinstance(value, list):
        return f"[{','.join(map(as_typed, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{name}:{as_typed(item)}" for name, item in value.items()) + "}"
    if not isinstance(value, str):
        return json.dumps(value)
    return value if parse([f"key={value}"])[0].values == [value] else quoted(value)


def _values(override: Override, options: list[str]) -> list[Any]:
    if override.is_delete():
        return [None]
    if not override.is_sweep_override():
        return [override.value()]
    if isinstance(sweep := override.value(), Glob):
        return sweep.filter(options)
    if isinstance(sweep, IntervalSweep):
        return [Interval(sweep.start or 0.0, sweep.end or 0.0, "log" in sweep.tags)]
    values = itertools.islice(override.sweep_iterator(Transformer.identity), MAX_RUNS + 1)
    return [Override._convert_value(value) for value in values]
