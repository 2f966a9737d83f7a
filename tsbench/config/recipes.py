"""Recipes: settings that depend on the model and the task. Each returns them with a note for the user."""

import functools
from dataclasses import dataclass
from typing import Any

from tsbench.conf import BUILT_IN, read_yaml
from tsbench.core.spec import AUTO, Settings
from tsbench.errors import UserError, did_you_mean
from tsbench.reporting.published import CITATIONS

FRAMEWORK = "nonstationary_framework"  # made for changed models, so it never fills a gap
_LIBRARY = "tslib"
_SAME_SCRIPTS = {"fedformer_wavelet": "fedformer"}


@dataclass(frozen=True)
class Request:
    """What a recipe is told about a run."""

    model: str
    dataset: str
    features: str
    horizon: int
    lookback: int | None  # only if the user set it
    declarations: Settings  # the underscored keys of the chosen files

    @property
    def fitting_features(self) -> tuple[str, ...]:
        """Those of the scripts that suit the run. Few are for MS, which has the same inputs as M."""
        return ("MS", "M") if self.features == "MS" else (self.features,)


def compact(request: Request) -> tuple[Settings, str | None]:
    declared = request.declarations
    shared = declared["recipe._shared_"] if declared.get("model._trained_", True) else {}
    return shared | (declared.get("model._compact_") or {}), None


def general(request: Request) -> tuple[Settings, str | None]:
    """A learned norm has weights for each column, and would not serve a series that it never saw."""
    settings, note = compact(request)
    replaced = {"norm": "instance"} if settings.get("norm") == "revin" else {}
    return settings | replaced | ({"profile": AUTO} if settings.get("profile") is True else {}), note


@dataclass(frozen=True)
class Scripts:
    """One repository's official settings for one model: defaults, and exceptions from general to specific."""

    table: str
    repository: str
    model: str
    covers: list[dict[str, Any]]  # the cells that have a script
    defaults: Settings
    exceptions: list[dict[str, Any]]

    def nearest(self, request: Request) -> tuple[str, int] | None:
        """The features and horizon of the script closest to the request, if the dataset has any."""
        found = [
            (c["features"], h) for c in self.covers if request.dataset in c["dataset"] for h in c["horizon"]
        ]
        fitting = request.fitting_features
        return min(found, key=lambda f: (f[0] not in fitting, abs(f[1] - request.horizon)), default=None)

    def settings(self, request: Request) -> Settings:
        features, horizon = self.nearest(request) or (None, None)
        cell = {"dataset": request.dataset, "features": features, "horizon": horizon}
        settings = dict(self.defaults)
        for exception in self.exceptions:
            if all(value in exception.get(key, [value]) for key, value in cell.items()):
                settings |= exception["set"]
        return settings


def paper(request: Request, *, table: str | None) -> tuple[Settings, str | None]:
    """The table's scripts or else the model's own paper's; Time-Series-Library's and others fill the gaps."""
    candidates = _scripts(_SAME_SCRIPTS.get(request.model, request.model), table)
    # A published table may have no scripts of its own.
    if table is not None and table not in _tables().keys() | CITATIONS.keys():
        raise UserError(f"There are no settings for recipe.table={table}. {did_you_mean(table, _tables())}")
    if not candidates:
        return {}, f"{request.model} has no official scripts, so recipe=paper keeps its defaults."
    first = table or next(
        (name for name, t in _tables().items() if candidates[0].model in t["introduces"]), _LIBRARY
    )
    exact = [(features, request.horizon) for features in request.fitting_features]

    def rank(scripts: Scripts) -> tuple[bool, ...]:
        # A table's cell was run at the table's lookback, so settings made for another one come last.
        lookback = scripts.settings(request).get("lookback")
        other_lookback = table is not None and request.lookback not in (None, lookback or request.lookback)
        nearest = scripts.nearest(request)
        return (
            other_lookback,
            nearest not in exact,
            nearest is None,
            scripts.table != first,
            scripts.table != _LIBRARY,
        )

    chosen = min(candidates, key=rank)
    settings, nearest = chosen.settings(request), chosen.nearest(request)
    if nearest in exact and chosen.table == first != _LIBRARY:
        return settings, None
    if nearest is None:
        settings.pop("lookback", None)
        origin = "the usual settings"
    elif nearest in exact:
        origin = "the scripts"
    else:
        origin = f"the script for horizon {nearest[1]}, features {nearest[0]},"
    return settings, (
        f"recipe=paper: where {request.model} on {request.dataset} has no script of "
        f"{'its own paper' if table is None else table}, it takes {origin} of {chosen.repository}."
    )


@functools.cache
def _tables() -> dict[str, Any]:
    return {path.stem: read_yaml(path) for path in sorted((BUILT_IN / "papers").glob("*.yaml"))}


def _scripts(model: str, asked: str | None) -> list[Scripts]:
    return [
        Scripts(name, table["repository"], model, **table["models"][model])
        for name, table in _tables().items()
        if model in table["models"] and (name == asked or name != FRAMEWORK)
    ]
