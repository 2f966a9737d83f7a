"""`tsbench reproduce`: run a published table, and set our errors beside its own."""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tqdm import tqdm

from tsbench.config.checks import checked
from tsbench.config.invocation import Invocation
from tsbench.config.schema import RunConfig
from tsbench.config.tree import ConfigTree
from tsbench.core.ranges import Count, Positive, Weight
from tsbench.errors import UserError, did_you_mean
from tsbench.progress import say
from tsbench.reporting.output import TABLE_ENDINGS, check_destination, deliver, format_of, refuse_overwriting
from tsbench.reporting.published import PublishedTable
from tsbench.reporting.published_file import find_table, spelt_as
from tsbench.reporting.render import Format, render
from tsbench.reporting.reproduction import FRAMEWORK, Claim, claims_of, comparison
from tsbench.reporting.table import Line, Table

if TYPE_CHECKING:
    from tsbench.runs.plan import Planner


@dataclass
class Options:
    """conf/reproduce.yaml holds the defaults and says what each option means."""

    table: str
    dataset: list[str] | None
    model: list[str] | None
    horizon: list[Positive] | None
    features: Literal["M", "MS", "S"] | None
    seeds: Count | list[Count]
    dry_run: bool
    tolerance: Weight
    format: Format | None
    out: str | None


def main(invocation: Invocation) -> str | None:
    options = invocation.options(Options, takes_more=True)
    (overrides,) = invocation.combinations()
    if taken := overrides.keys() & {"seed", "recipe", "recipe.table", "score_test"}:
        raise UserError(f"tsbench reproduce sets {taken.pop()} itself. See tsbench reproduce --help.")
    published = find_table(options.table, special=FRAMEWORK)
    claims = _narrowed(_claims(published, options, invocation.tree), options)
    out = check_destination(options.out, TABLE_ENDINGS)
    if published.path:
        refuse_overwriting([out], [{"dataset.path": published.path}])
    format = checked("format", options.format or format_of(options.out), Format)
    seeds = (
        range(max(1, options.seeds)) if isinstance(options.seeds, int) else list(dict.fromkeys(options.seeds))
    )
    ours = _with_known_parts(claims, published, invocation.tree)
    combinations = [
        c.overrides | overrides | {"horizon": h, "seed": s} for c in ours for s in seeds for h in c.horizons
    ]
    configs = invocation.run_configs(combinations)
    if invocation.shown(*configs):
        return None
    if not options.dataset and (absent := _absent_benchmarks(configs)):
        say(f"Not run without their files: {', '.join(absent)}. See tsbench describe dataset={absent[0]}")
        ours = [claim for claim in ours if claim.dataset not in absent]
        configs = [config for config in configs if config.dataset.name not in absent]
    refuse_overwriting([out], (config.source for config in configs))
    from tsbench.runs.launch import launcher
    from tsbench.runs.plan import Planner
    from tsbench.runs.sweep import complete

    launch, planner = launcher(invocation.tree, invocation.hydra_overrides), Planner(invocation.tree)
    overview = render([_overview(configs, planner)], "table")
    if options.dry_run:
        if invocation.prints:
            deliver(overview, None)
        return overview
    say(overview)
    outcome = complete(planner.plan(configs), launch)
    folders = (planner.run(config).folder for config in configs)
    for claim in ours:
        claim.folders = [[next(folders) for _ in claim.horizons] for _ in seeds]
    departures = {k: v for k, v in overrides.items() if any(k in config.settings for config in configs)}
    table = comparison(published.name, claims, outcome.runs, options.tolerance, departures)
    text = render([table], format, on_screen=invocation.prints and not out)
    if out or invocation.prints:
        deliver(text, out)
    outcome.raise_failures()
    return text


def _claims(published: PublishedTable, options: Options, tree: ConfigTree) -> list[Claim]:
    claims = claims_of(published, options.features)
    if not claims:
        raise UserError(f"{options.table} has no rows with features={options.features}.")
    if not published.path:
        return claims
    if others := len(published.scores) - len(claims):
        say(f"{published.name}: left out {others} of its rows, which have other features. See features=.")
    # A user's table may name their own config files, and data files by their paths.
    known = {group: tree.options(group) for group in ("model", "dataset")}
    for claim in claims:
        claim.overrides |= {group: spelt_as(claim.overrides[group], known[group]) for group in known}
        if claim.dataset not in known["dataset"] and os.path.isfile(claim.dataset):  # noqa: PTH113 (any text)
            claim.overrides |= {"dataset": "file", "dataset.path": claim.dataset}
    return claims


def _with_known_parts(claims: list[Claim], published: PublishedTable, tree: ConfigTree) -> list[Claim]:
    """The claims whose model and dataset exist here. In a user's table the others may be misspelt."""

    def unknown_parts(claim: Claim) -> list[str]:
        chosen = {group: claim.overrides[group] for group in ("model", "dataset")}
        return [f"{group} '{name}'" for group, name in chosen.items() if name not in tree.options(group)]

    if published.path:
        for part in dict.fromkeys(part for claim in claims for part in unknown_parts(claim)):
            say(f"{published.name}: there is no {part} here, so its rows are not run.")
    return [claim for claim in claims if not unknown_parts(claim)]


def _absent_benchmarks(configs: list[RunConfig]) -> list[str]:
    """Those whose file is not here and has no address to be downloaded from."""
    absent = [config for config in configs if _lacks_file(config) and not config.dataset.options["url"]]
    return list(dict.fromkeys(config.dataset.name for config in absent))


def _narrowed(claims: list[Claim], options: Options) -> list[Claim]:
    filters = {
        "dataset": lambda claim: {claim.dataset},
        "model": lambda claim: {claim.label.removesuffix(" + framework"), claim.overrides["model"]},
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
    return sorted(claims, key=lambda claim: (claim.dataset, claim.label, claim.horizons))


def _overview(configs: list[RunConfig], planner: "Planner") -> Table:
    """Downloads nothing: without its file, a dataset's runs count as missing."""
    groups = defaultdict[tuple[str, str], list[RunConfig]](list)
    for config in configs:
        groups[config.dataset.options.get("path", config.dataset.name), config.model.name].append(config)
    body, total = list[Line](), 0.0
    for (dataset, model), group in groups.items():
        missing = [config for config in group if _lacks_file(config) or not planner.run(config).was_finished]
        if missing:
            say(f"Timing {model} on {dataset} for the plan")
        total += (seconds := _seconds(missing, planner))
        horizons = " ".join(dict.fromkeys(str(config.horizon) for config in group))
        body.append(
            [dataset, model, horizons, str(len(group)), str(len(missing)), tqdm.format_interval(seconds)]
        )
    header = ["dataset", "model", "horizons", "runs", "missing", "time"]
    note = (
        f"Estimated time: up to {tqdm.format_interval(total)}, one run at a time here; "
        "early stopping shortens it."
    )
    return Table("Plan", header, body, [note], label_columns=3)


def _is_benchmark(config: RunConfig) -> bool:
    return config.dataset.target == "tsbench.data.benchmarks.load"


def _lacks_file(config: RunConfig) -> bool:
    if not _is_benchmark(config):
        return False
    return not Path(config.data_dir, config.dataset.options["file"]).expanduser().exists()


def _seconds(configs: list[RunConfig], planner: "Planner") -> float:
    """Times the shortest and the longest horizon, and interpolates."""
    if not configs:
        return 0.0
    import numpy as np

    from tsbench.runs.estimate import estimate

    by_horizon = {config.horizon: config for config in configs}
    ends = sorted({min(by_horizon), max(by_horizon)})
    prepared = (lambda config: (config, None)) if _is_benchmark(configs[0]) else planner.datasets.prepared
    timed = [estimate(*prepared(by_horizon[horizon])).seconds for horizon in ends]
    return float(np.interp([config.horizon for config in configs], ends, timed).sum())
