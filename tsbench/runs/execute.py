"""Carrying out one run in its folder: resume or train, score, and record the outcome."""

import io
import os
import statistics
import time
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tsbench import __version__, process
from tsbench.config.search import config_file
from tsbench.core.result import (
    CHECKPOINT,
    CHOICES,
    FAILURE,
    FINAL,
    FORMAT,
    MODEL,
    RESULT,
    SCORES,
    STARTED,
    Cost,
    Epoch,
    Result,
    Scores,
)
from tsbench.core.snapshot import is_installed
from tsbench.core.spec import MEMBERS, RunSpec
from tsbench.errors import UserError
from tsbench.evaluation.intervals import Intervals
from tsbench.evaluation.metrics import Evaluation
from tsbench.files import is_intact
from tsbench.progress import Heartbeat, say
from tsbench.runs import format1
from tsbench.runs.choose import choose, settled
from tsbench.runs.cost import flops, inference_ms
from tsbench.runs.evaluate import load_borrowed
from tsbench.runs.fit import Learner
from tsbench.runs.records import read_record, write_record
from tsbench.runs.refit import refitted, tested_forecasts
from tsbench.runs.search import Search
from tsbench.runs.spec import OUT_OF_MEMORY, PlannedRun
from tsbench.runs.store import locked
from tsbench.runs.tags import change_tags
from tsbench.runs.tracking import Tracking
from tsbench.runs.weights import SavedModel, load_weights
from tsbench.training.checkpoint import Checkpoints
from tsbench.training.device import Hardware
from tsbench.training.loop import Diverged, Progress

_TIMED_WINDOWS = 4


def execute(run: PlannedRun) -> str | None:
    """Returns the reason if the run failed."""
    try:
        with locked(run.folder):
            change_tags(run.folder, add=run.config.tag)
            if not run.is_finished():  # another process may have done it meanwhile
                with Tracking(run) as tracking:
                    tracking.log_result(_complete(run, tracking))
        return None
    except Exception as error:
        if os.environ.get("HYDRA_FULL_ERROR"):
            traceback.print_exc()
        return run.fail(explain(error))
    finally:
        process.release_freed_memory()
        torch.cuda.empty_cache()


def explain(error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error)
    text = str(error).strip().partition("\n")[0]
    if (
        isinstance(error, MemoryError | torch.OutOfMemoryError)
        or "allocate memory" in text
        or "out of memory" in text
    ):
        return f"Out of memory. {OUT_OF_MEMORY}"
    frames = traceback.extract_tb(error.__traceback__)
    # The user's own line says more than the library's that it called.
    frame = next((each for each in reversed(frames) if not is_installed(Path(each.filename))), frames[-1])
    return (
        f"{type(error).__name__}: {text} ({frame.filename}:{frame.lineno}; HYDRA_FULL_ERROR=1 shows the rest)"
    )


def _complete(run: PlannedRun, tracking: Tracking) -> Result:
    """Does what is missing: all, or the test score, a metric or the final fit."""
    (run.folder / FAILURE).unlink(missing_ok=True)
    Hardware.choose(run.config.trainer.device, "fp32").reset_peak_memory()
    stored = run.stored_result()
    if run.data.splits.is_update and not (stored or run.spec.weights_of):
        tracking.start()
    start = _resumed(run, stored) if stored else _borrowed(run) if run.source else _trained(run, tracking)
    learner, result, val = start
    files = {} if stored else {MODEL: SavedModel.of(learner, val.intervals).to_bytes()}
    if result.choices and not stored:
        files[CHOICES] = _choices_file(run, result).encode()
    evaluations = {"val": val}
    if "test" in run.unscored(result):
        forecasts = None if result.trained_on else tested_forecasts(learner, result.best_epochs)
        evaluations["test"] = learner.evaluate("test", val.intervals, forecasts)
    if result.test is None:
        files[SCORES] = _arrays(evaluations)
    result.val = _completed(result.val, val.scores)
    if "test" in evaluations:
        result.test = _completed(result.test, evaluations["test"].scores)
    if run.config.refits and not (stored and run.has_final_fit(result)):
        files[FINAL], result.refitted = _final_fit(run, learner, result, val.intervals).to_bytes(), True
    result.cost.peak_memory_mb = max(result.cost.peak_memory_mb, learner.hardware.peak_memory_mb())
    if MODEL in files:
        _measure_inference(learner, result.cost)
    write_record(run.folder, replace(result, format=FORMAT), files)
    for name in (CHECKPOINT, STARTED, *([] if result.refitted else [FINAL])):
        (run.folder / name).unlink(missing_ok=True)
    return result


def _final_fit(run: PlannedRun, validated: Learner, result: Result, intervals: Intervals) -> SavedModel:
    """On all rows. It keeps the calibration, which only weights that have not seen every row can give."""
    data, new_share = validated.data, None
    if run.learned_from is not None:
        first_new = data.splits.borders[0]
        new_share = min(1.0, (data.end - first_new) / (int(data.ordinals()[first_new]) - run.learned_from))
    learner = refitted(validated, data.end, result.best_epochs, new_share)
    if isinstance(intervals, Tensor):
        before, after = (each.data.target_scaler.std[0] for each in (validated, learner))
        intervals = intervals * torch.tensor(before / after).to(intervals)[:, None]
    saved = SavedModel.of(learner, intervals)
    if saved.forecast is not None and not saved.forecast.isfinite().all():
        raise Diverged("in the fit on all rows")
    return saved if run.learned_from is None else replace(saved, learned=(run.learned_from, saved.learned[1]))


def _choices_file(run: PlannedRun, result: Result) -> str:
    chosen = {key: value for key, value in result.choices.items() if key != MEMBERS}
    # Candidates hold their own lookbacks, and a lookback of null follows from the data again.
    if run.config.searches or run.config.all_settings["lookback"] is None:
        chosen.pop("lookback", None)
    given = {key: value for key, value in run.config.overrides.items() if key in run.config.all_settings}
    names = {group: result.settings[group] for group in ("model", "dataset", "recipe")}
    path = {key: value for key, value in result.source.items() if key == "dataset.path"}
    given.pop("rerun", None)
    return config_file(given | names | path | chosen, "What validation chose.")


def _measure_inference(learner: Learner, cost: Cost) -> None:
    """Comes last, so that a model whose forward pass changes its state changes no score and no weight."""
    batch, _ = next(iter(learner.windows("val")))
    if learner.model.declares("pretrained"):  # a whole batch could take minutes
        batch = batch.map(lambda part: part[:_TIMED_WINDOWS])
    cost.inference_ms = inference_ms(learner.model.eval(), batch)
    cost.flops = flops(learner.model, batch)


def _completed(stored: Scores | None, new: Scores) -> Scores:
    """Stored values stay as they are, to the last digit."""
    if stored is None:
        return new
    lacking = {
        name: value for name, value in vars(new.original).items() if getattr(stored.original, name) is None
    }
    original = replace(stored.original, **lacking)
    return replace(stored, rse=stored.rse or new.rse, original=original, own=stored.own | new.own)


def _resumed(run: PlannedRun, result: Result) -> tuple[Learner, Result, Evaluation]:
    """With the stored weights, and the scale and the traits that they were fitted with."""
    stored = SavedModel.read(run.folder, result.task).data
    is_alike = stored.traits == run.data.traits and np.array_equal(stored.scaler.std, run.data.scaler.std)
    data = run.data if is_alike else replace(run.data, traits=stored.traits, scaler=stored.scaler)
    learner = Learner(settled(run.config, result.choices), data, run.metrics)
    intervals = load_weights(learner.model, run.folder, result, learner).intervals(learner)
    return learner, result, _validated(learner, intervals)


def _borrowed(run: PlannedRun) -> tuple[Learner, Result, Evaluation]:
    """Another run's weights, with what it cost to train them. An update keeps their calibration too."""
    learner = Learner(run.config, run.data, run.metrics)
    source, saved = load_borrowed(run, learner)
    val = _validated(learner, learner.calibrate() if run.spec.weights_of else saved.intervals(learner))
    result = replace(
        source,
        **vars(run.spec),
        val=val.scores,
        test=None,
        refitted=False,
        notes=[*learner.notes(), *learner.caveats()],
        environment=source.environment | {"tsbench": __version__, **learner.hardware.describe()},
    )
    return learner, result, val


def _validated(learner: Learner, intervals: Intervals | None) -> Evaluation:
    """Intervals of one width come from these same errors, so their coverage here would say nothing."""
    evaluation = learner.evaluate("val", intervals)
    if isinstance(intervals, Tensor):
        evaluation.scores.intervals = {}
    return evaluation


def _trained(run: PlannedRun, tracking: Tracking) -> tuple[Learner, Result, Evaluation]:
    spec, started = _begin(run), time.perf_counter()
    intervals: Intervals | None
    if run.config.searches:
        tracking.start()
        found = Search(run.config, run.data).run(run.metrics)
        learner, choices, epochs, intervals = found
        progress, said = Progress(seconds=time.perf_counter() - started), list[str]()
    else:
        choices = choose(run.config, run.data, run.metrics)
        seconds = time.perf_counter() - started
        learner = Learner(settled(run.config, choices), run.data, run.metrics)
        epochs = [_load_member(learner, index, folder) for index, folder in enumerate(run.members)]
        for note in (said := learner.notes()):
            say(f"  {note}")
        progress = _fit(run, learner, tracking)
        progress.seconds += seconds
        intervals = learner.calibrate()
    val = _validated(learner, intervals)
    for note in (notes := [*learner.notes(), *learner.caveats()]):
        if note not in said:  # what fitting found
            say(f"  {note}")
    cost = Cost(
        parameters=sum(parameter.numel() for parameter in learner.model.parameters()),
        train_seconds=progress.seconds,
        step_ms=statistics.median(progress.step_ms or [0.0]),
        peak_memory_mb=0.0,  # known once the test split is scored
    )
    result = Result(
        **vars(replace(spec, choices=choices)),
        epochs=len(progress.history),
        best_epoch=progress.best_epoch,
        member_epochs=epochs,
        val=val.scores,
        cost=cost,
        history=progress.history,
        pretrained=learner.model.declares("pretrained"),
        notes=[*run.config.notes, *notes],
        environment={"tsbench": __version__, **learner.hardware.describe(), **progress.describe()},
    )
    return learner, result, val


def _load_member(learner: Learner, index: int, folder: Path) -> int:
    """Returns its best epoch."""
    member: Any = learner.model.get_submodule(f"model.members.{index}")
    result = read_record(folder, Result)
    load_weights(member, folder, result, learner)
    return result.best_epoch


def _fit(run: PlannedRun, learner: Learner, tracking: Tracking) -> Progress:
    tracking.start()
    heartbeat = Heartbeat()

    def log(epoch: Epoch) -> None:
        heartbeat.offer(f"  {run}: epoch {epoch.epoch}, validation MSE {epoch.val_mse:.4f}")
        tracking.log_epoch(epoch)

    return learner.fit(Checkpoints(run.folder / CHECKPOINT, run.config.trainer.checkpoint_seconds), log)


def _begin(run: PlannedRun) -> RunSpec:
    """Record whose checkpoints these will be. A resumed run keeps the code of the release that began it."""
    spec, folder = run.spec, run.folder
    if (folder / RESULT).exists() and not is_intact(folder / MODEL):
        say(f"  {folder / MODEL} is missing or damaged, so the run is trained again")
    if (folder / CHECKPOINT).exists():
        try:
            spec = replace(spec, code=read_record(folder, RunSpec).code)
        except UserError:
            spec = replace(spec, code=spec.code | format1.OUTDATED)
    write_record(folder, spec)
    return spec


def _arrays(evaluations: dict[str, Evaluation]) -> bytes:
    named = {f"{split}_{name}": array for split, e in evaluations.items() for name, array in e.arrays.items()}
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **named)
    return buffer.getvalue()
