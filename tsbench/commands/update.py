"""`tsbench update`: continue a run's training on a newer file."""

from dataclasses import dataclass

from tsbench.config.invocation import Invocation
from tsbench.errors import UserError
from tsbench.store.folders import locate_run

_CHANGEABLE = ("dataset.", "trainer.", "seed", "score_test", "rerun", "output_dir")


@dataclass
class Options:
    run: str


def main(invocation: Invocation) -> int:
    options = invocation.options(Options, takes_more=_CHANGEABLE)
    overrides = invocation.overrides_of_stored_run()
    if invocation.shown(options):
        return 0
    if "dataset.path" not in overrides:
        raise UserError("tsbench update needs the newer file: dataset.path=FILE.")
    folder = locate_run(options.run)
    from tsbench.runner.saved import Run
    from tsbench.runner.sweep import check, run_jobs
    from tsbench.runner.update import continuation

    parent = Run(folder, invocation.tree)
    jobs = [continuation(parent, parent.read(overrides), overrides)]
    check(jobs)
    run_jobs(jobs).show()
    return 0
