"""`tsbench predict`: a dated forecast, from a stored run or from a model that is fitted for it first."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tsbench.config import overrides
from tsbench.config.invocation import Invocation
from tsbench.core.result import Result
from tsbench.core.spec import Settings
from tsbench.errors import UserError
from tsbench.progress import say
from tsbench.reporting.figures import check_picture
from tsbench.reporting.output import check_destination, deliver, refuse_overwriting
from tsbench.runs.store import locate_run

if TYPE_CHECKING:
    import pandas as pd

    from tsbench.reporting.forecasts import Prediction

TAKES_MORE = ("dataset.", "trainer.device", "quantiles")  # with a run; without one, any setting


@dataclass
class Options:
    """conf/predict.yaml holds the defaults and says what each option means."""

    run: str | None
    out: str | None
    level: Literal[80, 90, 95] | None
    layout: Literal["wide", "long"]
    plot: str | None


def main(invocation: Invocation) -> "pd.DataFrame | None":
    has_run = any(choice.key == "run" for choice in invocation.choices)
    options = invocation.options(Options, takes_more=TAKES_MORE if has_run else True)
    if invocation.shown(options):
        return None
    out, plot = check_destination(options.out, [".csv"]), check_picture(options.plot)
    prediction = (_from_a_run if options.run else _from_the_data)(invocation, options, [out, plot])
    from tsbench.reporting.forecasts import as_csv

    frame = prediction.frame(options.layout)
    if out or invocation.prints:
        deliver(as_csv(frame), out)
    if plot:
        prediction.draw(plot)
    return frame


def _from_a_run(invocation: Invocation, options: Options, outs: list[Path | None]) -> "Prediction":
    device, given = invocation.take("trainer.device"), invocation.overrides_of_stored_run()
    quantiles = given.pop("quantiles", None)
    if given and "dataset.path" not in given:
        raise UserError(f"{next(iter(given))} says how to read a file; name the file with dataset.path=FILE.")
    folder = locate_run(str(options.run))
    from tsbench.runs.load import Run

    run = Run(folder, invocation.tree, invocation.model_file, device)
    refuse_overwriting(outs, [given, run.result.source])
    if not given:
        _point_out_newer_file(run.result)
    return run.prediction(run.read(given, invocation.frame) if given else None, options.level, quantiles)


def _from_the_data(invocation: Invocation, options: Options, outs: list[Path | None]) -> "Prediction":
    """The run is stored like any other. It has no test split, so that the newest rows validate."""
    given = overrides.single(invocation.choices, "It takes one.")
    given |= {"model.file": invocation.model_file} if invocation.model_file else {}
    if not given.keys() & {"dataset", "dataset.path"} and invocation.tree.primary == "train":
        raise UserError(
            "tsbench predict needs your data, as dataset.path=FILE horizon=H, or a stored run=FOLDER."
        )
    usual: Settings = {"refit": True}
    if given.keys().isdisjoint(["dataset.split", "dataset.train_fraction"]):
        usual["backtest.origins"] = 0
    (config,) = invocation.run_configs([usual | given])
    refuse_overwriting(outs, [config.source])
    from tsbench.runs.load import Run
    from tsbench.runs.plan import Planner
    from tsbench.runs.predict import check_ends, check_known_inputs
    from tsbench.runs.sweep import complete

    (run,) = Planner(invocation.tree, invocation.frame).plan([config])
    check_ends(run.data, run.config.lookback)
    check_known_inputs(run.data, config.backtest.gap + config.horizon)
    complete([run]).raise_failures()
    return Run(run.folder, invocation.tree, device=config.trainer.device).prediction(None, options.level)


def _point_out_newer_file(result: Result) -> None:
    path = Path(str(result.source.get("dataset.path", "")))
    if path.is_file() and result.started and path.stat().st_mtime > result.started:
        say(
            f"{path.name} has been saved since the run read it. This forecast takes the rows as they were, "
            f"to its old end; add dataset.path={path} for the present ones."
        )
