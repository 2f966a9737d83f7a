"""`tsbench predict`: a dated forecast from a run's folder."""

from dataclasses import dataclass
from typing import Literal

from tsbench.config.invocation import Invocation
from tsbench.errors import UserError
from tsbench.reporting.figures import check_picture
from tsbench.reporting.output import check_destination, deliver, refuse_overwriting
from tsbench.store.folders import locate_run


@dataclass
class Options:
    run: str
    out: str | None
    level: Literal[80, 90, 95] | None
    plot: str | None


def main(invocation: Invocation) -> int:
    options = invocation.options(Options, takes_more=("dataset.",))
    overrides = invocation.overrides_of_stored_run()
    if invocation.shown(options):
        return 0
    if overrides and "dataset.path" not in overrides:
        raise UserError(
            f"{next(iter(overrides))} says how to read a file; name the file with dataset.path=FILE."
        )
    out, plot = check_destination(options.out), check_picture(options.plot)
    folder = locate_run(options.run)
    from tsbench.reporting.forecasts import as_csv, draw_forecast
    from tsbench.runner.forecast import forecast, past_of
    from tsbench.runner.saved import Run

    run = Run(folder, invocation.tree)
    for source in (overrides.get("dataset.path"), run.result.source.get("dataset.path")):
        refuse_overwriting(out, source)
    recent = run.recent(run.read(overrides) if overrides else None)
    future = forecast(run, recent, options.level)
    deliver(as_csv(future), out)
    if plot:
        draw_forecast(
            past_of(recent, 2 * max(run.result.lookback, run.result.horizon)), future, options.level, plot
        )
    return 0
