"""`tsbench report`: tables and figures from stored runs."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import yaml

from tsbench.conf import read_yaml
from tsbench.config.checks import checked
from tsbench.config.invocation import Invocation
from tsbench.config.overrides import Choice
from tsbench.config.tree import ConfigTree
from tsbench.core.metrics import BUILT_IN_METRICS
from tsbench.core.result import Runs
from tsbench.core.task import Split
from tsbench.errors import UserError, did_you_mean
from tsbench.progress import say
from tsbench.reporting.charts import Charts
from tsbench.reporting.figures import as_bytes, check_picture
from tsbench.reporting.footnotes import gaps
from tsbench.reporting.numbers import setting_text
from tsbench.reporting.options import METHOD, NAMED_FIGURES, Options, layout_of
from tsbench.reporting.output import (
    PICTURE_ENDINGS,
    TABLE_ENDINGS,
    check_destination,
    deliver,
    refuse_overwriting,
)
from tsbench.reporting.published_file import find_table
from tsbench.reporting.references import unmatched_rows
from tsbench.reporting.report import make, metrics_of, results_of, usual_split
from tsbench.reporting.results import Results, shown_metrics
from tsbench.reporting.score_files import ScoreFiles
from tsbench.reporting.selection import check_setting, select
from tsbench.reporting.unused_names import unused_names
from tsbench.runs.records import find_runs

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type Report = str | Figure


class Request(NamedTuple):
    """One report that is asked for."""

    options: Options
    filters: dict[str, list[object]]  # the values that each setting may have
    entry: str = ""  # its key under `files`


def main(invocation: Invocation) -> Report | dict[str, Report] | None:
    """One report, or by file all that the config file lists. None is written until every one is made."""
    listed = _requests(invocation)
    requests = _chosen(listed, invocation)
    if invocation.shown(*(request.options for request in requests)):
        return None
    folders = dict.fromkeys(request.options.output_dir for request in listed)
    stored = {folder: find_runs(Path(folder).expanduser()) for folder in folders}
    for message in (message for runs in stored.values() for message in runs.damaged):
        say(message)
    present = sorted({run.model for runs in stored.values() for run in runs.records.values()})
    first = [str(name) for request in listed for name in request.options.order if name in present]
    models = list(dict.fromkeys(first + present))  # so that each has one colour in every file

    reports: dict[str, Report] = {}
    contents: dict[Path | None, str | bytes] = {}
    made: list[Results] = []
    for request in requests:
        options = request.options
        with _naming(request.entry):
            out = _destination(options, invocation.prints)
            results, report = _report(request, stored[options.output_dir], out, models, invocation)
            if isinstance(report, str) and (out or invocation.prints):
                contents[out] = report
            elif out and not isinstance(report, str):
                contents[out] = as_bytes(report, out.suffix[1:].lower(), options.marked_up)
        reports[str(options.out)] = report
        made.append(results)
    for message in unused_names(made, (run for runs in stored.values() for run in runs.records.values())):
        say(message)
    for out, content in contents.items():
        deliver(content, out)
    return reports if len(reports) > 1 else report


@contextmanager
def _naming(entry: str) -> Iterator[None]:
    """A mistake then says under which of the config file's files it is."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{entry}: {error}") if entry else error from None


def _requests(invocation: Invocation) -> list[Request]:
    """Typed overrides beat a file's own options, which beat those at the top of the config file."""
    common = _config_file(invocation.tree)
    files = checked("files", common.pop("files", {}), dict[str, Any])
    typed = {choice.key: choice for choice in invocation.choices}
    alone = _request(invocation, [_choices(common), typed])  # first, so that no file is blamed for these
    requests: dict[Path, Request] = {}
    for out, own in files.items():
        with _naming(out):
            if (path := Path(out).expanduser().resolve()) in requests:
                raise UserError(f"This file is listed twice, also as {requests[path].entry}. Rename one.")
            own = _choices(checked("options", own or {}, dict[str, Any]))
            request = _request(invocation, [_choices(common), own, typed, _choices({"out": out})])
        requests[path] = request._replace(entry=out)
    return list(requests.values()) or [alone]


def _chosen(requests: list[Request], invocation: Invocation) -> list[Request]:
    """A typed `out` picks one of the config file's files."""
    by_out = {str(request.options.out): request for request in requests}
    out = next((choice.values[0] for choice in invocation.choices if choice.key == "out"), None)
    if out is not None and str(out) not in by_out:
        raise UserError(f"The config file lists no {out}. {did_you_mean(str(out), by_out)}")
    return requests if out is None else [by_out[str(out)]]


def _request(invocation: Invocation, layers: list[dict[str, Choice]]) -> Request:
    """Later layers replace the choices of earlier ones, and add to their names."""
    choices, names = {}, {}
    for key, choice in (item for layer in layers for item in layer.items()):
        if key.startswith("names."):
            names[key.removeprefix("names.")] = ",".join(map(setting_text, choice.values))
        elif key == "names":
            given = checked(key, choice.values[0], dict)
            names |= {setting_text(name): setting_text(text) for name, text in given.items()}
        elif key == "caption" and len(choice.values) > 1:  # its commas make no list
            choices[key] = Choice(key, [choice.text.partition("=")[2]], choice.text)
        else:
            choices[key] = choice
    own = copy.copy(invocation)
    own.choices = [*choices.values(), Choice("names", [names], "names")]
    options = own.options(Options, takes_more=True)
    return Request(options, {choice.key: choice.listed() for choice in own.choices})


def _config_file(tree: ConfigTree) -> dict[str, Any]:
    if tree.primary == "train":  # no --config-name
        return {}
    paths = [folder / f"{tree.primary}.yaml" for folder in (*tree.directories[:0:-1], Path())]
    if not (path := next(filter(Path.is_file, paths), None)):
        raise UserError(f"There is no config file {tree.primary}.yaml.")
    try:
        values = checked(str(path), read_yaml(path), dict[str, Any])
        _refuse_repeats(yaml.compose(path.read_bytes(), yaml.SafeLoader), path)
        return values
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"Cannot read {path}: {error}") from error


def _refuse_repeats(node: yaml.Node | None, path: Path) -> None:
    """Of two equal keys, YAML would silently keep the last."""
    seen = set()
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if key.value in seen:
            raise UserError(f"{path}, line {key.start_mark.line + 1}: {key.value} is listed twice. Keep one.")
        seen.add(key.value)
        _refuse_repeats(value, path)


def _choices(values: dict[str, Any]) -> dict[str, Choice]:
    return {key: Choice(key, [value], f"{key}={value}") for key, value in values.items()}


def _destination(options: Options, prints: bool) -> Path | None:
    if options.figure and not options.out and prints:
        raise UserError("A figure needs a file. Add out=FILE.pdf, .svg or .png.")
    if options.figure:
        return check_picture(options.out, "out")
    if str(options.out).lower().endswith(PICTURE_ENDINGS):
        raise UserError(
            f"out={options.out} is a picture. Add figure=horizon, or write tables to a .tex file."
        )
    return check_destination(options.out, TABLE_ENDINGS)


def _report(
    request: Request, stored: Runs, out: Path | None, models: list[str], invocation: Invocation
) -> tuple[Results, Report]:
    options, files = request.options, ScoreFiles()
    published = find_table(options.published, special="auto") if options.published else None
    own_table = published if published and published.path else None
    if not stored.records:
        raise UserError(
            f"There are no runs to report below {options.output_dir}. Train one, or set output_dir."
        )
    refuse_overwriting([out], (run.source for run in stored.records.values()))
    refuse_overwriting([out], [{"dataset.path": own_table.path}] if own_table else [])
    runs = select(stored, request.filters, [field.name for field in fields(Options)])
    _check(runs, options)

    results = results_of(runs, stored, options, published)
    if options.significance:
        from tsbench.reporting.significance import with_tests  # SciPy is slow to import

        results = with_tests(results, files)
    charts = Charts(results, models, files, partial(_forecast, invocation.tree), options.width)
    report = make(results, charts, stored.damaged, on_screen=invocation.prints)
    unmatched = unmatched_rows(list(results.runs["task"].unique()), own_table) if own_table else []
    for message in [*files.damaged.values(), *unmatched]:
        say(message)
    if options.out or options.figure or not options.footnotes:  # else they are before the user's eyes
        for gap in gaps(results):
            say(f"{request.entry}: {gap}" if request.entry else gap)
    return results, report


def _forecast(tree: ConfigTree, folder: Path, split: Split, window: int, column: str) -> list[np.ndarray]:
    """For a window or a column whose forecast is not stored. Only this imports torch."""
    from tsbench.runs.inspect import Inspection
    from tsbench.runs.load import Run

    run = Run(folder, ConfigTree(tree.config_dir))
    example = Inspection(run, split, {}).example(window, column)
    return [example.history, example.truth, example.forecast]


def _check(runs: Runs, options: Options) -> None:
    if not options.metrics:
        raise UserError(f"metrics is empty. Choose from: {', '.join(BUILT_IN_METRICS)}.")
    for name in sorted(
        set(shown_metrics(runs.records.values(), options)) - (known := metrics_of(runs)).keys()
    ):
        raise UserError(
            f"None of these runs has a metric '{name}'. {did_you_mean(name, known)} "
            f"To add one of yours: tsbench evaluate run=DIR metrics=[{name}]"
        )
    for level in layout_of(options).levels:
        if level != METHOD or level in (*options.rows, *options.columns):
            check_setting(runs, level, NAMED_FIGURES if level == options.figure else ())
    if options.split == "test" and usual_split(runs) == "val":
        raise UserError(
            "None of these runs has a test score: they ran with score_test=false or backtest.origins=0. "
            "Use split=val."
        )
