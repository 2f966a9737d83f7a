"""Sizes past which a file is refused at once, rather than after it has filled the memory."""

from tsbench.errors import UserError

TEXT_BYTES = 2_000_000_000  # after decompression
WORKBOOK_BYTES = 200_000_000
COLUMNS = 20_000
CELLS = 250_000_000


def check_bytes(size: int, limit: int) -> None:
    if size > limit:
        raise UserError(
            f"it is larger than the limit of {limit / 1e6:,.0f} MB. Save less of it, or use Parquet."
        )


def check_shape(rows: int, columns: int) -> None:
    if columns > COLUMNS:
        raise UserError(
            f"it has {columns:,} columns or series; the limit is {COLUMNS:,}. Keep fewer of them. "
            "If time runs from left to right, transpose the table."
        )
    if rows * columns > CELLS:
        raise UserError(
            f"{rows:,} rows x {columns:,} columns is over the limit of {CELLS:,} values. "
            "Keep fewer rows or columns, or resample to a longer step."
        )
