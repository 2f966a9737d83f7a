"""Long-horizon time-series forecasting experiments."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tsbench.api import (
        check_model,
        choices,
        delete_runs,
        describe,
        evaluate,
        fev,
        inspect,
        list_runs,
        load,
        predict,
        report,
        reproduce,
        results,
        run,
        sweep,
        tslib,
        tune,
        update,
    )

__version__ = "0.2.0"
__all__ = [
    "check_model",
    "choices",
    "delete_runs",
    "describe",
    "evaluate",
    "fev",
    "inspect",
    "list_runs",
    "load",
    "predict",
    "report",
    "reproduce",
    "results",
    "run",
    "sweep",
    "tslib",
    "tune",
    "update",
]


def __getattr__(name: str) -> Any:
    """The API imports pandas, which the command line must not wait for."""
    if name not in __all__:
        raise AttributeError(f"module 'tsbench' has no attribute '{name}'")
    from tsbench import api

    return getattr(api, name)
