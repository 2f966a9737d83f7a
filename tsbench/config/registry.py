"""Loading the code that a config file names, with its keywords checked."""

import functools
import pkgutil
from collections.abc import Callable
from typing import Any

from tsbench.config.checks import keywords, parameters_of
from tsbench.config.schema import Component
from tsbench.errors import UserError


def load(component: Component) -> Callable[..., Any]:
    label = f"{component.group}={component.name}"
    if component.target is None:
        raise UserError(f"The file of {label} needs a line `_target_: module.Name`.")
    try:
        return pkgutil.resolve_name(component.target)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(
            f"{label} names {component.target}, which cannot be loaded: {error}. Your own module must be "
            "installed, in the current folder, or in the --config-dir."
        ) from error


def bind(component: Component, *, later: tuple[str, ...] = (), **offered: Any) -> Callable[..., Any]:
    """The component's code with its settings, and with whichever of `offered` it has a parameter for."""
    target = load(component)
    wanted = {name: value for name, value in offered.items() if name in parameters_of(target)}
    settings = keywords(target, component.options, f"{component.group}.", [*wanted, *later])
    return functools.partial(target, **wanted, **settings)
