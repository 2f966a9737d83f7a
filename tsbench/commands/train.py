"""`tsbench`: train and evaluate one run or a sweep, then print the table."""

from tsbench.config.invocation import Invocation


def main(invocation: Invocation) -> int:
    configs = invocation.run_configs()
    if invocation.shown(*configs):
        return 0
    # Imported late, so that a mistake in the settings is reported at once.
    from tsbench.runner.launch import launcher
    from tsbench.runner.sweep import plan, run_jobs

    launch = launcher(invocation.tree, invocation.hydra_overrides)
    run_jobs(plan(configs), launch).show()
    return 0
