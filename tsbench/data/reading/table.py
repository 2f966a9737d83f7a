"""Named columns on their way to becoming a series, and the account of what was done to them."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tsbench.data.reading.options import Decimal, Names, Options, as_list
from tsbench.errors import UserError, did_you_mean


@dataclass
class RawTable:
    """A file's cells before they are read as times and numbers, with what has been understood so far."""

    frame: pd.DataFrame  # indexed by the number that the user sees in an editor
    row_word: str = "row"
    decimal: Decimal | None = None  # the decimal mark, where the file has shown it
    unnamed: frozenset[str] = frozenset()  # columns called by their position, for want of a name
    times: pd.Index | None = None  # of each row, where the format gives them outside any column
    settled: dict[str, Any] = field(default_factory=dict)  # options that the format has answered or used up
    understood: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def name_columns(self, names: Sequence[str]) -> None:
        """A blank name becomes the column's position; a repeated one gets .1, .2 and so on."""
        tidy = [" ".join(name.split()) for name in names]
        given = set(tidy)
        unique: dict[str, bool] = {}
        for position, name in enumerate(tidy):
            stem = name or (f"column {position}" if str(position) in given else str(position))
            candidate, copies = stem, 0
            while candidate in unique or (copies and candidate in given):
                copies += 1
                candidate = f"{stem}.{copies}"
            unique[candidate] = not name
        self.frame = self.frame.set_axis(list(unique), axis="columns")
        self.unnamed = frozenset(name for name, blank in unique.items() if blank)

    def dropped(self, options: Options) -> list[str]:
        """A newer file need not have what its run leaves out."""
        names = []
        for name in as_list(options.drop):
            with suppress(UserError) if options.is_newer else nullcontext():
                names += self.find(name, "drop")
        return names

    def remove(self, names: Iterable[str]) -> None:
        if present := [name for name in names if name in self.frame]:
            self.frame = self.frame.drop(columns=present)

    def labels(self, names: list[str], separator: str = "/") -> pd.Categorical:
        """Columns as one text, missing where any is blank. Each distinct value is spelt only once."""
        codes, distinct = pd.factorize(self.frame[names[0]])
        if distinct.dtype.kind == "f" and (distinct % 1 == 0).all():  # blank rows make whole numbers floats
            distinct = distinct.astype("int64")
        texts = distinct.astype(str).str.strip()
        if names[1:]:
            rest = self.labels(names[1:], separator)
            width = len(rest.categories)
            codes, pairs = pd.factorize(
                np.where(np.minimum(codes, rest.codes) < 0, np.nan, codes * width + rest.codes)
            )
            left, right = np.divmod(pairs.astype(np.int64), width)
            texts = texts[left] + separator + rest.categories[right]
        merged, categories = pd.factorize(texts.where(texts != ""))
        return pd.Categorical.from_codes(np.append(merged, -1).astype(np.int32)[codes], categories)

    def place(self, marked: np.ndarray) -> str:
        """The first of the marked rows, as the user finds it: "line 12"."""
        return f"{self.row_word} {self.frame.index[int(marked.argmax())]}"

    def find(self, names: Names | None, option: str) -> list[str]:
        return find_names(names, list(self.frame.columns), option, "column")


def find_names(names: Names | None, known: list[str], option: str, noun: str) -> list[str]:
    """The known spelling of each name. Letter case matters only where it tells two names apart."""
    exact, folded = set(known), {name.casefold(): name for name in known}
    found = []
    for name in as_list(names):
        if name not in exact and name.casefold() not in folded:
            raise UserError(f"dataset.{option}: there is no {noun} '{name}'. {did_you_mean(name, known)}")
        found.append(name if name in exact else folded[name.casefold()])
    return list(dict.fromkeys(found))
