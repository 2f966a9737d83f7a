"""A finished run, opened from its folder alone."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import pandas as pd
import torch

from tsbench.config.checks import unknown_setting
from tsbench.config.resolve import own_defaults, restore
from tsbench.config.schema import RunConfig, quantile_levels
from tsbench.config.tree import ConfigTree
from tsbench.core import snapshot
from tsbench.core.panel import Panel
from tsbench.core.result import FINAL, MODEL, Result
from tsbench.core.spec import MODEL_FILE, Code, Settings
from tsbench.data.prepared import PreparedData
from tsbench.data.splits import Splits
from tsbench.errors import UserError
from tsbench.evaluation.metrics import by, examples
from tsbench.progress import say
from tsbench.reporting.forecasts import Layout, Prediction
from tsbench.reporting.score_files import ScoreFiles
from tsbench.runs import format1
from tsbench.runs.code import Fingerprints, own_part
from tsbench.runs.datasets import Frame, read_panel
from tsbench.runs.fit import Learner
from tsbench.runs.predict import predict
from tsbench.runs.records import read_record
from tsbench.runs.store import locate_run
from tsbench.runs.weights import SavedModel, is_close, load_weights
from tsbench.training.device import own_random_state

_HALF_PRECISION_ROUNDING = 0.05  # format 1 scored in the precision that it trained in


class Run:
    """A stored run. `result` is its record, `folder` its place, and `predict` forecasts with it."""

    def __init__(
        self,
        folder: str | Path,
        tree: ConfigTree | None = None,
        model_file: str | None = None,
        device: str | None = None,
    ) -> None:
        """`device` is where its model runs now, wherever it was trained."""
        self.folder, self.device = locate_run(folder), device or "auto"
        self.result = read_record(self.folder, Result)
        self.tree = tree or ConfigTree()
        if model_file and MODEL_FILE not in self.result.settings:
            raise UserError(f"{self.folder} is a run of {self.result.model}, which has no {MODEL_FILE}.")
        self._moved = {MODEL_FILE: str(self.tree.model_file(model_file).path)} if model_file else {}

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    def __fspath__(self) -> str:
        """A run serves wherever its folder does."""
        return str(self.folder)

    def predict(
        self,
        data: Frame | None = None,
        level: int | None = 90,
        quantiles: Sequence[float] | None = None,
        layout: Layout = "wide",
    ) -> pd.DataFrame:
        """The horizon after the end of `data`, or of the data that the run was trained on."""
        panel = None if data is None else self._read({"dataset.path": "DataFrame"}, data)
        with own_random_state(), snapshot.dropped_afterwards():
            return self.prediction(panel, level, None if quantiles is None else list(quantiles)).frame(layout)

    def prediction(self, panel: Panel | None, level: int | None, quantiles: object = None) -> Prediction:
        """With the weights of the final fit, if there was one. Quantiles are by default the run's."""
        config, saved, edited = self.config(), self.newest, self.is_edited(panel=panel)
        levels = config.quantiles if quantiles is None else quantile_levels(quantiles)
        data = saved.data.prepare(panel, config.data, config.backtest)
        learner = self.learner(data, FINAL if self.result.refitted else MODEL)
        model, device = learner.model, learner.hardware.device
        # Edited code can be shown to give the stored forecast, but not that of any other rows.
        if edited and (panel or not saved.is_repeated_by(model, config, device)):
            raise self.edit_refusal()
        if saved.phase not in (None, (data.ordinals()[data.end - 1] + 1) % data.traits.period):
            raise UserError(
                f"The run has align=true, and {data.panel.label} ends at another point of the season than "
                "the rows that it was fitted for. End the file there, or fit it anew with tsbench update."
            )
        return predict(model, data, device, saved.intervals(learner), level, levels)

    @cached_property
    def saved(self) -> SavedModel:
        """With the weights that were scored."""
        return SavedModel.read(self.folder, self.result.task)

    @cached_property
    def newest(self) -> SavedModel:
        return SavedModel.read(self.folder, self.result.task, FINAL) if self.result.refitted else self.saved

    def config(self, overrides: Settings | None = None) -> RunConfig:
        """The run's own settings. Naming a path makes its dataset that file, read like the first one."""
        result, overrides = self.result, overrides or {}
        self.tree.make_importable()
        stored = result.settled | self._moved | {"refit": False}
        stored |= {"trainer.device": self.device, "score_test": result.test is not None}
        if not stored.get("dataset.benchmark", True):
            stored["metrics"] = own_defaults()["presets"]["metrics"]
        becomes_a_file = "dataset.path" in overrides and "dataset.path" not in result.source
        stored |= {"dataset": "file"} if becomes_a_file else result.source
        config = restore(self.tree, stored | overrides)
        for key in overrides.keys() - restore(self.tree, stored).all_settings.keys():
            raise unknown_setting(key, config.all_settings.keys() - {key})
        changed = {k: v for k, v in overrides.items() if k.startswith("trainer.") and k in config.settings}
        return replace(config, variant=result.variant | changed)

    def read(self, overrides: Settings, frame: Frame | None = None) -> Panel:
        panel = self._read(overrides, frame)
        for note in panel.notes:
            say(note)
        return panel

    def _read(self, overrides: Settings, frame: Frame | None) -> Panel:
        """A file with few series may not show which columns name them, so the run's are tried first."""
        series, config = self.saved.data.recent.series, self.config(overrides)
        if series and series.named_by and config.dataset.options.get("series_id", "") is None:
            with suppress(UserError):
                named = self.config(overrides | {"dataset.series_id": list(series.named_by)})
                return read_panel(named, frame, is_newer=True)
        return read_panel(config, frame, is_newer=True)

    def prepare(self, panel: Panel | None) -> PreparedData:
        config = self.config()
        return self.saved.data.prepare(panel, config.data, config.backtest)

    def own_data(self, panel: Panel) -> PreparedData:
        """The data that the run saw, split as it was."""
        task, backtest = self.result.task, self.config().backtest
        if not self._saw(panel):
            raise UserError(
                f"{panel.label} no longer holds the data that this run saw. "
                "Give that file with dataset.path=FILE."
            )
        fold, stride = task.folds[0], backtest.origins is not None and (backtest.stride or task.horizon)
        backtest, is_padded = replace(backtest, stride=stride or None), fold.train[0] < task.lookback
        splits = Splits(task.borders, backtest, task.train_fraction, is_padded, fold.origins("val").step)
        splits = replace(splits, test_stride=task.test_stride)
        return replace(self.prepare(panel), splits=splits, fingerprint=task.fingerprint)

    def learner(self, data: PreparedData, weights: str = MODEL) -> Learner:
        """The trained model, ready to run on `data`. Callers ask `is_edited` first."""
        learner = Learner(self.config(), data)
        load_weights(learner.model.eval(), self.folder, self.result, learner, weights)
        return learner

    def is_edited(self, own_code: Code | None = None, panel: Panel | None = None) -> bool:
        """Whether the user's code differs from what made this run. `panel` may be its data."""
        own_code = self._own_code() if own_code is None else own_code
        if not format1.is_format1(self.result) or own_code == self.result.own_code:
            return own_code != self.result.own_code
        if not format1.may_have_made(self.result.code, own_code, self.folder):
            return True
        try:
            data = self.own_data(panel if panel and self._saw(panel) else read_panel(self.config()))
        except UserError:
            say(
                f"{self.folder} predates records of imported files, "
                "and without its data they cannot be checked."
            )
            return False
        if not self._repeats_its_examples(data):
            return True
        format1.note_verified(self.folder, own_code)
        return False

    def edit_refusal(self) -> UserError:
        changed = sorted({name for name, _ in self._own_code().items() ^ self.result.own_code.items()})
        return UserError(
            f"The code of {self.folder} has been edited since it was trained ({', '.join(changed)}), and its "
            "weights could give another forecast. Undo the edit, or repeat the training command."
        )

    def _saw(self, panel: Panel) -> bool:
        fingerprint = self.result.task.fingerprint
        is_block = self.saved.data.recent.series is None
        return fingerprint == panel.fingerprint or (is_block and fingerprint == panel.block().fingerprint)

    def _own_code(self) -> Code:
        return own_part(Fingerprints().of(self.config().parts))

    def _repeats_its_examples(self, data: PreparedData) -> bool:
        stored = ScoreFiles().read(self.folder, {"val_example_forecast": (3, self.result.horizon)})
        try:
            learner = self.learner(data)
            with torch.inference_mode():
                found = examples(by(learner.model), learner.windows("val"))["example_forecast"]
        except Exception:  # whatever an edit has broken
            return False
        scaler, exact = data.target_scaler[0, -1:], self.result.environment["precision"] == "float32"
        tolerance = {} if exact else {"tolerance": _HALF_PRECISION_ROUNDING}
        return stored is not None and is_close(scaler.apply(found), scaler.apply(stored[0]), **tolerance)
