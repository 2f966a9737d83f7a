"""Sizes past which a file is refused at once, rather than after it has filled the memory."""

from tsbench.errors import UserError

TEXT_BYTES = 4_000_000_000  # after decompression
UNKNOWN_ENCODING_BYTES = 250_000_000  # telling it takes six times as much memory; larger files are UTF-8
WORKBOOK_BYTES = 200_000_000
COLUMNS = 20_000
CELLS = 500_000_000


def check_bytes(size: int, limit: int) -> None:
    if size > limit:
        raise UserError(
            f"it is larger than the limit of {limit / 1e6:,.0f} MB. Save less of it, or use Parquet."
        )


def check_shape(rows: int, columns: int) -> None:
    if columns > COLUMNS:
        raise UserError(
            f"it has {columns:,} columns; the limit is {COLUMNS:,}. "
            "Save it in long format, with a row for each series and time."
        )
    if rows * columns > CELLS:
        raise UserError(
            f"{rows:,} rows x {columns:,} columns is over the limit of {CELLS:,} values. "
            "Keep fewer rows or columns, or resample to a longer step."
        )
