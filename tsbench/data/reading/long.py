"""Long format: one row for each series and time, with a column that names the series."""

import numpy as np
import pandas as pd

from tsbench.data.reading.cells import words_of
from tsbench.data.reading.options import Options
from tsbench.data.reading.table import RawTable, find_names
from tsbench.errors import UserError

_SURE_IDS = {"uniqueid", "seriesid", "itemid", "series", "ticker", "symbol"}
_ID_WORDS = {"id", "series", "store", "item", "sku", "station", "site", "sensor", "meter", "zone", "building"}
_FEW_REPEATS = 0.05
_SAMPLE_ROWS = 1_000_000


def names_an_id(name: str) -> bool:
    words = words_of(name)
    return bool(words) and (words[-1] in _ID_WORDS or "".join(words) in _SURE_IDS)


def sure_ids(table: RawTable) -> list[str]:
    """Series that follow one another in time repeat no timestamp, but a column's name can give them away."""
    frame = table.frame
    named = [name for name in frame.columns if "".join(words_of(name)) in _SURE_IDS]
    return [name for name in named if frame[name].nunique() <= len(frame) / 2]


def id_columns(table: RawTable, times: pd.Categorical | None, text: list[str], options: Options) -> list[str]:
    """The columns that tell rows of the same time apart; none for a table with one row a time."""
    frame = table.frame
    if named := table.find(options.series_id, "series_id"):
        return named
    if options.layout == "columns":
        return []
    if times is not None and len(times.categories) < (1 - _FEW_REPEATS) * len(times):
        # A number may be an hour or a measurement, so it counts as an id only by its name.
        counts = {name: frame[name].nunique() for name in frame.columns if name in text or names_an_id(name)}
        candidates = [name for name, count in counts.items() if 1 < count <= len(frame) / 2]
        candidates.sort(key=lambda name: (counts[name], not names_an_id(name), name in options.known))
        # All rows of some of the times show as much as the whole of a large table.
        sample = times.codes % np.int32(len(frame) // _SAMPLE_ROWS + 1) == 0
        rows = frame[sample].assign(**{" time": times.codes[sample]}).drop_duplicates()
        if rows.duplicated(" time").mean() > _FEW_REPEATS:
            lasting = [name for name in candidates if name not in options.known]
            for names in [*([name] for name in candidates), lasting, candidates]:
                if rows.duplicated([*names, " time"]).mean() <= _FEW_REPEATS:
                    return sorted(names, key=list(frame.columns).index)
    sure = sure_ids(table)
    if options.layout == "long" or options.series is not None:
        if len(found := sure[:1] or text) != 1:
            raise UserError(
                "no column is known to name the series. Name it with dataset.series_id=NAME; in a file with "
                "one series a column, pick them with dataset.columns."
            )
        return found
    return [name for name in sure[:1] if frame[name].nunique() > 1]


def series_of(table: RawTable, ids: list[str], options: Options) -> pd.Categorical:
    """Each row's series, in the order in which the file first names them; missing where it is not kept."""
    labels = table.labels(ids)
    if (nameless := labels.isna()).any():
        raise UserError(f"{table.place(nameless)} names no series in '{ids[0]}'. Fill it in.")
    picked = find_names(options.series, labels.categories.tolist(), "series", "series")
    return labels.set_categories(picked) if picked else labels
