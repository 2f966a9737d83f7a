"""A text file's lines, decompressed and decoded."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pandas.io.common import get_handle

from tsbench.core.text import decode
from tsbench.data.reading import limits
from tsbench.errors import UserError

_PIECE_BYTES = 1_000_000
NAME_THE_ENCODING = (
    "Name its encoding, such as dataset.encoding=cp1252 or dataset.encoding=gbk. "
    "Parquet, Excel and compressed files need their usual file ending."
)


@dataclass(frozen=True)
class TextFile:
    """No byte of it is ever replaced: one that does not fit the encoding is an error."""

    path: Path
    encoding: str
    size: int  # bytes, after decompression

    @classmethod
    def at(cls, path: Path, encoding: str | None) -> "TextFile":
        with get_handle(path, "rb", compression="infer", is_text=False) as file:
            content = file.handle.read(limits.UNKNOWN_ENCODING_BYTES)
            size = len(content)
            while size <= limits.TEXT_BYTES and (piece := file.handle.read(_PIECE_BYTES)):
                size += len(piece)
        limits.check_bytes(size, limits.TEXT_BYTES)
        if encoding is None and size == len(content):
            if not (decoded := decode(content)):
                raise UserError(f"it is not UTF-8, UTF-16 or Latin-1 text. {NAME_THE_ENCODING}")
            encoding = decoded[1]
        try:
            return cls(path, codecs.lookup(encoding or "utf-8").name, size)
        except LookupError as error:
            raise UserError(f"dataset.encoding={encoding} is unknown. {NAME_THE_ENCODING}") from error

    @contextmanager
    def lines(self, newline: str | None = None) -> Iterator[io.TextIOWrapper]:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        with get_handle(self.path, "rb", compression="infer", is_text=False) as file:
            yield io.TextIOWrapper(file.handle, encoding, newline=newline)
