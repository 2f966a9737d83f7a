"""`tsbench tune`: search on validation, write the winner as a config, and run it over seeds."""

from dataclasses import dataclass

from tsbench.config import overrides
from tsbench.config.invocation import Invocation
from tsbench.config.resolve import resolve_sweep
from tsbench.config.search import is_searched, search_space, winner_file
from tsbench.errors import UserError, import_extra
from tsbench.kinds import Positive, PositiveFloat
from tsbench.progress import say
from tsbench.store.atomic import write_text
from tsbench.store.records import Settings

_NOT_IN_WINNER = ("score_test", "rerun", "output_dir", "data_dir")


@dataclass
class Options:
    trials: Positive | None
    seconds: PositiveFloat | None
    seeds: Positive


def main(invocation: Invocation) -> int:
    typed = {choice.key for choice in invocation.choices}
    options = invocation.options(Options, takes_more=True)
    trials = None if "seconds" in typed and "trials" not in typed else options.trials
    if not trials and not options.seconds:
        raise UserError("A search needs a budget: trials=N or seconds=S.")
    searched = [choice for choice in invocation.choices if is_searched(choice)]
    cells = overrides.expand([choice for choice in invocation.choices if not is_searched(choice)])
    bases = invocation.run_configs(cells)
    # Catches a misspelt name or value in the user's ranges before any trial runs.
    probes = [{c.key: getattr(value, "high", value)} for c in searched for value in c.values]
    invocation.run_configs([cell | probe for cell in cells for probe in probes])
    if invocation.shown(*bases):
        return 0
    import_extra("optuna", "tune")
    from tsbench.config.datasets import Tasks
    from tsbench.runner.job import Job
    from tsbench.runner.launch import launcher
    from tsbench.runner.sweep import check, plan, run_jobs
    from tsbench.runner.tuning import Search

    launch, tasks, winners = launcher(invocation.tree, invocation.hydra_overrides), Tasks(), []
    check([Job(base, tasks(base)) for base in bases])
    for base in bases:
        fixed = {key: value for key, value in base.overrides.items() if key in base.all_settings}

        def job_for(settings: Settings, fixed: Settings = fixed) -> Job:
            (config,) = invocation.run_configs([fixed | settings])
            return Job(config, tasks(config))

        given = [
            choice
            for choice in searched
            if choice.key in base.all_settings or choice.key == "cross_attention"
        ]
        search = Search(Job(base, tasks(base)), search_space(base, fixed, given), job_for)
        say(f"Searching {search.base}: {' '.join(choice.text for choice in search.space)}")
        best, budget = search.run(trials, options.seconds)
        path = search.folder / "winner.yaml"
        chosen = {key: value for key, value in (fixed | best).items() if key not in _NOT_IN_WINNER}
        write_text(path, winner_file(chosen, budget))
        say(
            f"Winner: {' '.join(f'{k}={v}' for k, v in best.items())}\n"
            f"Run it with: tsbench --config-name {path}"
        )
        rest = {key: value for key, value in fixed.items() if key in _NOT_IN_WINNER}
        seeds = [rest | {"seed": base.seed + offset} for offset in range(options.seeds)]
        winners += resolve_sweep(invocation.tree.with_primary(path), seeds)
    run_jobs(plan(winners, tasks), launch).show()
    return 0
