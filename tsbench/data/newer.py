"""What a stored model keeps of its data, and how newer rows are matched to that."""

from dataclasses import dataclass, replace

import numpy as np

from tsbench.core.panel import Panel, Series
from tsbench.data import layout
from tsbench.data.options import Backtest, DataOptions
from tsbench.data.prepared import PreparedData, fit_scaler
from tsbench.data.roles import Roles
from tsbench.data.scaling import Scaler
from tsbench.data.splits import Splits
from tsbench.data.traits import Traits
from tsbench.errors import UserError, did_you_mean

_RECENT_ROWS = 64  # enough timestamps to tell month ends from a fixed day
_RECENT_UNEVEN_ROWS = 1024  # and to learn opening hours from


@dataclass(frozen=True)
class Stored:
    """The end of the data, with the parts, the scale and the traits that the model was fitted with."""

    recent: Panel
    rows_before: int  # of a block: the rows that precede `recent`
    roles: Roles
    scaler: Scaler
    traits: Traits

    @classmethod
    def of(cls, data: PreparedData, lookback: int) -> "Stored":
        series, is_even = data.series, bool((np.diff(data.ordinals()[-_RECENT_UNEVEN_ROWS:]) == 1).all())
        rows = (
            lookback if data.panel.series else max(lookback, _RECENT_ROWS if is_even else _RECENT_UNEVEN_ROWS)
        )
        firsts = np.maximum(series.starts, data.ends.max(axis=1) - rows)
        recent = layout.cut(data.panel, data.roles.columns, firsts, series.ends)
        rows_before = 0 if data.panel.series else data.first_row + int(firsts[0])
        return cls(recent, rows_before, data.roles, data.scaler, data.traits)

    def prepare(self, panel: Panel | None, options: DataOptions, backtest: Backtest) -> PreparedData:
        """The model's columns, matched by name, on its own scale. Without a panel, its recent rows."""
        first_row, scaler, fingerprint = self.rows_before, self.scaler, ""
        if panel is None:
            panel = self.recent
        else:
            fingerprint = (panel if self.recent.series else panel.block()).fingerprint
            panel = layout.ending_together(self._matched(self._laid_out(panel)), self.roles.targets)
            first_row = self._rows_dropped(panel) if panel.times is None and panel.series is None else 0
            scaler = self._scaler_of(panel) if panel.series else scaler
        end = int(layout.observed_ends(panel, self.roles.targets).max())
        splits = Splits((end, end, end), backtest, padded=panel.series is not None)
        return PreparedData(panel, options, self.roles, splits, scaler, self.traits, fingerprint, first_row)

    def _laid_out(self, panel: Panel) -> Panel:
        """As a block or as series, whichever the model was fitted on."""
        if self.recent.series is None:
            return panel.block()
        if panel.series is not None:
            return replace(panel, series=replace(panel.series, is_implied=False))
        (target, *others), known = self.roles.channels, self.roles.known
        if others or target in panel.columns:  # one series, without a name
            return replace(panel, series=Series((target,), np.zeros(1, int), np.array([len(panel.values)])))
        columns = [name for name in panel.columns if name not in known]
        return layout.as_series(panel, columns, [name for name in known if name in panel.columns], target)

    def _scaler_of(self, panel: Panel) -> Scaler:
        """A series that the model never saw is scaled by its own rows."""
        assert panel.series is not None and self.recent.series is not None
        stored = {name: index for index, name in enumerate(self.recent.series.ids)}
        indices = np.array([stored.get(name, -1) for name in panel.series.ids])
        if (indices >= 0).all():
            return self.scaler[indices]
        own = fit_scaler(panel, self.roles, self.traits, int(panel.series.ends.max()))
        static = [self.roles.columns.index(name) for name in self.traits.static]
        own = own.updated(np.s_[:, static], self.scaler[:1, static])
        return own.updated(indices >= 0, self.scaler[indices[indices >= 0]])

    def _rows_dropped(self, panel: Panel) -> int:
        """Without timestamps, only the place of the model's last rows in a file shows the file's phase."""
        recent, channels = self.recent, self.roles.channels
        end = int(layout.observed_ends(recent, channels).max())
        values = panel.values[:, panel.positions(channels)]
        last = recent.values[
            min(1, end - 1) : end, recent.positions(channels)
        ]  # the first row may be filled in
        stops = np.flatnonzero((values == last[-1]).any(axis=1)) + 1
        sizes = np.minimum(stops, len(last))
        found = [
            stop
            for stop, size in zip(stops, sizes, strict=True)
            if size >= min(len(last), 8)
            and np.array_equal(values[stop - size : stop], last[-size:], equal_nan=True)
        ]
        return int(self.rows_before + end - found[0]) if len(found) == 1 else 0

    def _matched(self, panel: Panel) -> Panel:
        trained = self.recent
        for name in trained.columns:
            if name not in panel.columns:
                others = [column for column in panel.columns if column not in trained.columns]
                hint = did_you_mean(name, others) if others else ""
                raise UserError(
                    f"The run reads the column '{name}', which {panel.label} lacks. {hint}".strip()
                )
            if (name in panel.categories) != (name in self.traits.categories):
                raise UserError(f"Of the run's data and {panel.label}, only one has text in '{name}'.")
        if panel.times is not None and trained.times is not None and len(panel.times) == 1:
            panel = replace(panel, step=trained.step)  # one date shows no step
        if panel.times is None and trained.times is None:
            # A benchmark without dates knows its step, and a user's copy of it cannot.
            return replace(panel, step=trained.step)
        if str(panel.step) != str(trained.step):
            raise UserError(
                f"The run's rows are {trained.step} apart, and those of {panel.label} {panel.step}."
            )
        if panel.times is None or trained.times is None:
            return panel
        if bool(panel.zone) != bool(trained.zone):
            raise UserError(
                f"Of the run's data and {panel.label}, only one has a time zone. "
                "Save both alike, or name the zone with dataset.timezone."
            )
        return replace(panel, times=panel.times.tz_convert(trained.times.tz)) if trained.zone else panel
