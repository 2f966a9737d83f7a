"""`tsbench tune`: search on validation, write the winner as a config, and run it over seeds."""

import shlex
from dataclasses import asdict, dataclass

from tsbench.config import overrides
from tsbench.config.invocation import Invocation
from tsbench.config.resolve import resolve_sweep
from tsbench.config.schema import RunConfig
from tsbench.config.search import config_file, is_searched, search_space
from tsbench.core.ranges import Positive, PositiveFloat
from tsbench.core.result import Runs
from tsbench.core.spec import Settings
from tsbench.errors import UserError, import_extra
from tsbench.files import write_text
from tsbench.progress import say

_NOT_IN_WINNER = ("score_test", "rerun", "tag", "output_dir", "data_dir")


@dataclass
class Options:
    """conf/tune.yaml holds the defaults and says what each option means."""

    trials: Positive | None
    seconds: PositiveFloat | None
    seeds: Positive


def main(invocation: Invocation) -> Runs | None:
    typed = {choice.key for choice in invocation.choices}
    options = invocation.options(Options, takes_more=True)
    trials = None if "seconds" in typed and "trials" not in typed else options.trials
    if not trials and not options.seconds:
        raise UserError("A search needs a budget: trials=N or seconds=S.")
    searched = [choice for choice in invocation.choices if is_searched(choice)]
    combinations = overrides.expand([choice for choice in invocation.choices if not is_searched(choice)])
    bases = invocation.run_configs(combinations)
    if any(base.searches for base in bases):
        raise UserError("model=auto is a search of its own. Name the model to tune, as in model=patchtst.")
    # Catches a misspelt name or value in the user's ranges before any trial runs.
    probes = [{c.key: getattr(value, "high", value)} for c in searched for value in c.values]
    invocation.run_configs([fixed | probe for fixed in combinations for probe in probes])
    if invocation.shown(*bases):
        return None
    import_extra("optuna", "tune")
    from tsbench.runs.launch import launcher
    from tsbench.runs.plan import Planner
    from tsbench.runs.sweep import advising_on_interrupt, complete
    from tsbench.runs.tune import Search

    launch = launcher(invocation.tree, invocation.hydra_overrides)
    planner = Planner(invocation.tree, invocation.frame)
    planner.plan(bases)
    winners = []
    for base in bases:
        fixed = {key: value for key, value in base.overrides.items() if key in base.all_settings}

        def config_for(settings: Settings, fixed: Settings = fixed) -> RunConfig:
            return invocation.run_configs([fixed | settings])[0]

        given = [c for c in searched if c.key in base.all_settings or c.key == "cross_attention"]
        search = Search(planner, base, search_space(base, fixed, given), config_for)
        say(f"Searching {search.spec}: {' '.join(choice.text for choice in search.space)}")
        with advising_on_interrupt(base.rerun):
            best, budget = search.run(trials, options.seconds)
        path = search.folder / "winner.yaml"
        chosen = {key: value for key, value in (fixed | best).items() if key not in _NOT_IN_WINNER}
        write_text(path, config_file(chosen | {"tuned": asdict(budget)}, "The winner of a search."))
        own_configs = ["--config-dir", str(folder)] if (folder := invocation.tree.config_dir) else []
        command = shlex.join(["tsbench", *own_configs, "--config-name", str(path)])
        say(f"Winner: {' '.join(f'{k}={v}' for k, v in best.items())}\nRun it with: {command}")
        rest = {key: value for key, value in fixed.items() if key in _NOT_IN_WINNER}
        seeds = [rest | {"seed": base.seed + offset} for offset in range(options.seeds)]
        winners += resolve_sweep(invocation.tree.with_primary(path), seeds)
    return complete(planner.plan(winners), launch).conclude(invocation.prints)
