"""Finding the stored runs that an ensemble combines."""

import functools
from dataclasses import replace

from tsbench.config.resolve import restore
from tsbench.config.schema import MEMBERS, RunConfig
from tsbench.config.tree import ConfigTree
from tsbench.data.task import Task
from tsbench.errors import UserError
from tsbench.reporting.tasks import task_of
from tsbench.runner.job import Job
from tsbench.store.folders import places_matching
from tsbench.store.records import find_runs

_tree = functools.cache(ConfigTree)


def job_for(config: RunConfig, task: Task) -> Job:
    """For an ensemble, the members' settings join its own, so that other members make another run."""
    job = Job(config, task)
    if "runs" not in config.model.options:
        return job
    places = config.model.options["runs"] or config.output_dir
    patterns = [str(place) for place in (places if isinstance(places, list) else [places])]
    folders = [place for pattern in patterns for place in places_matching(pattern)]
    by_name = {
        folder.name: (folder.resolve(), result)
        for place in folders
        for folder, result in find_runs(place).results.items()
        if task_of(result) == task_of(job.cell)
        and MEMBERS not in result.settings
        and result.parent is None
        and all(
            result.settings[key] == config.settings[key] for key in ("dataset.calendar", "dataset.holidays")
        )
    }
    if len(by_name) < 2:
        raise UserError(
            f"{job}: an ensemble needs two or more finished runs on the same data, lookback, horizon and "
            f"calendar; {' and '.join(patterns)} has {len(by_name)}. Train them first, or change model.runs."
        )
    paths, results = zip(*(by_name[name] for name in sorted(by_name)), strict=True)
    members = [result.settings for result in results]
    config = replace(
        config,
        all_settings=config.all_settings | {MEMBERS: members},
        members=tuple(restore(_tree(config.config_dir), member) for member in members),
    )
    return Job(config, task, members=paths)
