"""`tsbench update`: fit a run's model again on a newer file."""

from dataclasses import dataclass

from tsbench.config.invocation import Invocation
from tsbench.core.result import Runs
from tsbench.runs.store import locate_run

TAKES_MORE = ("dataset.", "trainer.", "seed", "score_test", "metrics", "rerun", "tag", "output_dir")


@dataclass
class Options:
    """conf/update.yaml holds the defaults and says what each option means."""

    run: str


def main(invocation: Invocation) -> Runs | None:
    options = invocation.options(Options, takes_more=TAKES_MORE)
    overrides = invocation.overrides_of_stored_run()
    if invocation.shown(options):
        return None
    folder = locate_run(options.run)
    from tsbench.runs.load import Run
    from tsbench.runs.plan import check
    from tsbench.runs.sweep import complete
    from tsbench.runs.update import continuation

    parent = Run(folder, invocation.tree, invocation.model_file)
    if (run := continuation(parent, overrides, invocation.frame)) is None:
        return Runs({parent.folder: parent.result})
    check([run])
    return complete([run]).conclude(invocation.prints)
