"""`tsbench reproduce`: run a published table, and set our errors beside its own."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tqdm import tqdm

from tsbench.config.checks import checked
from tsbench.config.invocation import Invocation
from tsbench.config.schema import RunConfig
from tsbench.errors import UserError, did_you_mean
from tsbench.kinds import Count, Positive, Weight
from tsbench.progress import say
from tsbench.reporting.output import check_destination, deliver, format_of
from tsbench.reporting.render import Format, render
from tsbench.reporting.reproduction import Claim, claims_of, comparison
from tsbench.reporting.table import Line, Table
from tsbench.reporting.terminal import PLAIN, stdout_screen

if TYPE_CHECKING:
    from tsbench.config.datasets import Tasks


@dataclass
class Options:
    table: str
    dataset: list[str] | None
    model: list[str] | None
    horizon: list[Positive] | None
    features: Literal["M", "S"]
    seeds: Count | list[Count]
    dry_run: bool
    tolerance: Weight
    format: Format | None
    out: str | None


def main(invocation: Invocation) -> int:
    options = invocation.options(Options, takes_more=True)
    (overrides,) = invocation.cells()
    if taken := overrides.keys() & {"seed", "recipe", "recipe.table", "score_test"}:
        raise UserError(f"tsbench reproduce sets {taken.pop()} itself. See tsbench reproduce --help.")
    claims, out = _narrowed(options), check_destination(options.out)
    format = checked("format", options.format or format_of(options.out), Format)
    seeds = (
        range(max(1, options.seeds)) if isinstance(options.seeds, int) else list(dict.fromkeys(options.seeds))
    )
    ours = [
        c for c in claims if all(c.overrides[g] in invocation.tree.options(g) for g in ("model", "dataset"))
    ]
    cells = [
        c.overrides | overrides | {"horizon": h, "seed": s} for c in ours for s in seeds for h in c.horizons
    ]
    configs = invocation.run_configs(cells)
    if invocation.shown(*configs):
        return 0
    from tsbench.config.datasets import Tasks
    from tsbench.runner.job import Job
    from tsbench.runner.launch import launcher
    from tsbench.runner.sweep import plan, run_jobs

    launch, tasks = launcher(invocation.tree, invocation.hydra_overrides), Tasks()
    overview = render([_overview(configs, tasks)], "table")
    if options.dry_run:
        deliver(overview, None)
        return 0
    say(overview)
    outcome = run_jobs(plan(configs, tasks), launch)
    folders = (Job(config, tasks(config)).folder for config in configs)
    for claim in ours:
        claim.folders = [[next(folders) for _ in claim.horizons] for _ in seeds]
    departures = {k: v for k, v in overrides.items() if any(k in config.settings for config in configs)}
    table = comparison(options.table, claims, outcome.runs, options.tolerance, departures)
    deliver(render([table], format, PLAIN if out else stdout_screen()), out)
    outcome.raise_failures()
    return 0


def _narrowed(options: Options) -> list[Claim]:
    claims = claims_of(options.table, options.features)
    if not claims:
        raise UserError(f"{options.table} has no rows with features={options.features}.")
    filters = {
        "dataset": lambda claim: {claim.overrides["dataset"]},
        "model": lambda claim: {claim.label.split()[0], claim.overrides["model"]},
        "horizon": lambda claim: {claim.horizons[0] if len(claim.horizons) == 1 else "the mean only"},
    }
    for name, values_of in filters.items():
        if wanted := getattr(options, name):
            present = list(dict.fromkeys(str(value) for claim in claims for value in values_of(claim)))
            for value in map(str, wanted):
                if value not in present:
                    raise UserError(
                        f"These rows of {options.table} have no {name} {value}. "
                        f"{did_you_mean(value, present)}"
                    )
            claims = [claim for claim in claims if values_of(claim) & set(wanted)]
    return sorted(claims, key=lambda claim: (claim.overrides["dataset"], claim.label, claim.horizons))


def _overview(configs: list[RunConfig], tasks: "Tasks") -> Table:
    """Downloads nothing: without its file, a dataset's runs count as missing."""
    from tsbench.runner.job import Job

    def is_finished(config: RunConfig) -> bool:
        present = Path(config.data_dir, config.dataset.options["file"]).expanduser().exists()
        return present and Job(config, tasks(config)).is_finished()

    groups = defaultdict[tuple[str, str], list[RunConfig]](list)
    for config in configs:
        groups[config.dataset.name, config.model.name].append(config)
    body, total = list[Line](), 0.0
    for (dataset, model), group in groups.items():
        missing = [config for config in group if not is_finished(config)]
        if missing:
            say(f"Timing {model} on {dataset} for the plan")
        total += (seconds := _seconds(missing))
        horizons = " ".join(dict.fromkeys(str(config.horizon) for config in group))
        body.append(
            [dataset, model, horizons, str(len(group)), str(len(missing)), tqdm.format_interval(seconds)]
        )
    header = ["dataset", "model", "horizons", "runs", "missing", "time"]
    note = (
        f"Estimated time: up to {tqdm.format_interval(total)}, one run at a time here; "
        "early stopping shortens it."
    )
    return Table("Plan", [header], body, [note], label_columns=3)


def _seconds(configs: list[RunConfig]) -> float:
    """Times the shortest and the longest horizon, and interpolates."""
    if not configs:
        return 0.0
    import numpy as np

    from tsbench.runner.estimate import seconds_at_most

    by_horizon = {config.horizon: config for config in configs}
    ends = sorted({min(by_horizon), max(by_horizon)})
    timed = [seconds_at_most(by_horizon[horizon]) for horizon in ends]
    return float(np.interp([config.horizon for config in configs], ends, timed).sum())
