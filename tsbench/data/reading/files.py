"""A file of any supported format, or a DataFrame, as a table."""

import csv
import json
import lzma
import tarfile
import warnings
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib.npyio import NpzFile
from pandas.io.common import infer_compression

from tsbench.data.reading import limits
from tsbench.data.reading.cells import kind_of
from tsbench.data.reading.layout import SAMPLE_ROWS, find_layout
from tsbench.data.reading.options import Options
from tsbench.data.reading.source import NAME_THE_ENCODING, TextFile
from tsbench.data.reading.table import RawTable, find_names
from tsbench.data.reading.text import read_text
from tsbench.errors import UserError, did_you_mean, import_extra, listed

_DAMAGE = (
    *(OSError, ValueError, KeyError, EOFError, ImportError, SyntaxError),
    *(csv.Error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error),
)


def open_table(path: Path, options: Options) -> RawTable:
    suffix = path.suffix.lower()
    try:
        if path.is_dir():
            raise UserError("it is a folder. Set dataset.path to one file.")
        if not path.exists():
            near = [file.name for file in path.parent.glob(f"*{path.suffix}") if file.is_file()]
            hint = did_you_mean(path.name, near) if near else "Check dataset.path."
            raise UserError(f"there is no such file in {path.parent.absolute()}. {hint}")
        if not path.is_file() or not path.stat().st_size:
            raise UserError("it is empty, or not a regular file. Export it again.")
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        if suffix in (".xlsx", ".xlsm"):
            return _read_workbook(path, options)
        if suffix == ".npz":
            return _read_arrays(path, options)
        if suffix in (".xls", ".xlsb", ".ods", ".npy", ".pkl", ".h5", ".feather"):
            raise UserError(f"{suffix} files are not supported. Save it as .csv, .xlsx or .parquet.")
        return _read_text_format(path, options)
    except UnicodeError as error:
        raise UserError(f"{error}. {NAME_THE_ENCODING}") from error
    except UserError:
        raise
    except _DAMAGE as error:
        raise UserError(
            f"{str(error).strip().rstrip('.')}. Check that it is whole and of the kind its name says."
        ) from error


def table_of(frame: pd.DataFrame) -> RawTable:
    """The index joins the columns unless it only numbers the rows."""
    limits.check_shape(*frame.shape)
    names = [
        "/".join(str(part) for part in name if part != "") if isinstance(name, tuple) else str(name)
        for name in frame.columns
    ]
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    levels = [level for level in levels if level.name is not None or level.dtype.kind not in "iu"]
    # set_index(drop=False) leaves the same thing in both places.
    levels = [level for level in levels if level.name is None or str(level.name) not in names]
    parts = [*(level.to_frame(index=False) for level in levels), frame.reset_index(drop=True)]
    table = RawTable(pd.concat(parts, axis="columns").set_axis(pd.RangeIndex(1, len(frame) + 1)))
    table.name_columns([*("index" if level.name is None else str(level.name) for level in levels), *names])
    for name, dtype in table.frame.dtypes.items():
        if isinstance(dtype, pd.PeriodDtype):
            table.frame[name] = table.frame[name].dt.to_timestamp()
        elif dtype == np.dtype(object) and dict in map(type, table.frame[name].dropna()[:1]):
            table.frame[name] = table.frame[name].astype(str)
    return table


def _read_parquet(path: Path) -> RawTable:
    arrow, parquet = import_extra("pyarrow", "files"), import_extra("pyarrow.parquet", "files")
    shape = parquet.read_metadata(path)
    limits.check_shape(shape.num_rows, shape.num_columns)
    # As categories and NumPy dates, the names and days of a long file are no Python objects.
    text = [
        field.name
        for field in parquet.read_schema(path)
        if "string" in str(field.type) and not field.type.num_fields
    ]
    frame = parquet.read_table(path, read_dictionary=text).to_pandas(date_as_object=False)
    arrow.default_memory_pool().release_unused()
    return table_of(frame)


def _read_text_format(path: Path, options: Options) -> RawTable:
    file = TextFile.at(path, options.encoding)
    suffix = (Path(path.stem) if infer_compression(path, "infer") else path).suffix.lower()
    if suffix in (".jsonl", ".ndjson", ".json"):
        table = _read_json_lines(file)
    else:
        table = _read_tsf(file) if suffix == ".tsf" else read_text(file, options)
    if file.encoding != "utf-8":
        table.understood.insert(0, f"{file.encoding} text unless dataset.encoding names another")
    return table


def _read_json_lines(file: TextFile) -> RawTable:
    """An object a line: a whole series, as GluonTS writes it, or one row of a table."""
    with file.lines() as lines:
        records = [json.loads(line) if line.lstrip()[0] == "{" else None for line in lines if line.strip()]
    if not records or None in records:
        raise UserError("it must hold one JSON object a line. Save it so, or as .csv or .parquet.")
    return table_of(pd.DataFrame(records))


def _read_tsf(file: TextFile) -> RawTable:
    """The Monash archive's format: lines of @declarations, then `attribute:attribute:value,value`."""
    with file.lines() as stream:
        lines = [line.strip() for line in stream if line.strip() and not line.startswith("#")]
    declared = [line.split() for line in lines if line[0] == "@"]
    kinds = {words[1]: words[-1] for words in declared if words[0] == "@attribute" and words[1:]}
    rows = [line.split(":") for line in lines if line[0] != "@"]
    if not rows or any(len(row) != len(kinds) + 1 for row in rows):
        raise UserError(f"each series needs its {len(kinds)} declared attributes, then its values.")
    frame = pd.DataFrame(rows, columns=[*kinds, "value"])
    frame["value"] = frame["value"].map(lambda cells: np.array(cells.replace("?", "nan").split(","), float))
    for name in (name for name, kind in kinds.items() if kind == "date"):
        frame[name] = pd.to_datetime(frame[name], format="%Y-%m-%d %H-%M-%S")
    if frequencies := [words[-1] for words in declared if words[0] == "@frequency"]:
        frame["frequency"] = frequencies[0]
    return table_of(frame)


def _read_arrays(path: Path, options: Options) -> RawTable:
    """Columns as arrays of one length, or one array of [steps, series] or [steps, series, columns]."""
    with path.open("rb") as file, NpzFile(file) as archive:
        names = find_names(options.sheet, list(archive), "sheet", "array") or list(archive)
        arrays = {name: archive[name] for name in names}
    if len({array.shape for array in arrays.values()}) == 1 and arrays[names[0]].ndim == 1:
        return table_of(pd.DataFrame(arrays))
    if len(tables := [name for name in names if arrays[name].ndim in (2, 3)]) != 1:
        raise UserError(
            f"it needs one array of [steps, series], and holds {listed(names) or 'none'}. "
            f"Pick one: dataset.sheet={(tables or names or ['NAME'])[0]}"
        )
    array = arrays[tables[0]]
    if options.layout is None and array.shape[0] < array.shape[1]:
        raise UserError(
            f"its array has the shape {array.shape}. Set dataset.layout=rows if the first axis counts the "
            "series, or dataset.layout=columns if it counts the steps."
        )
    if array.ndim == 3:
        # [columns, series, steps]
        by_column = array.transpose(2, 0, 1) if options.layout == "rows" else array.T
        table = table_of(pd.DataFrame({n: list(series) for n, series in enumerate(by_column)}))
    else:
        table = table_of(pd.DataFrame(array))
    table.left_out += [f"'{name}' (another array)" for name in names if name not in tables]
    return table


def _read_workbook(path: Path, options: Options) -> RawTable:
    import_extra("openpyxl", "files")
    limits.check_bytes(path.stat().st_size, limits.WORKBOOK_BYTES)
    # openpyxl warns of styles and extensions that it skips; none of them is a value.
    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),
        pd.ExcelFile(path, "openpyxl") as book,
    ):
        sheets = [str(name) for name in book.sheet_names]
        sheet = (find_names(options.sheet, sheets, "sheet", "sheet") or [_data_sheet(book, sheets)])[0]
        cells = _cells(book, sheet, None)
    layout = find_layout(_as_text(cells.head(SAMPLE_ROWS)), options)
    body = cells.iloc[layout.start :].dropna(how="all").infer_objects()
    table = RawTable(body.set_axis(body.index + 1), understood=[f"sheet '{sheet}'"])
    layout.apply(table)
    return table


def _data_sheet(book: pd.ExcelFile, sheets: list[str]) -> str:
    if len(sheets) == 1:
        return sheets[0]
    numeric_rows = {
        sheet: sum(
            any(kind_of(cell) == "number" for cell in row) for row in _as_text(_cells(book, sheet, 100))
        )
        for sheet in sheets
    }
    rivals = [sheet for sheet, count in numeric_rows.items() if 4 * count > max(numeric_rows.values())]
    if len(rivals) > 1:
        raise UserError(
            f"several sheets hold data: {listed(rivals)}. Pick one: \"dataset.sheet='{rivals[0]}'\""
        )
    return (rivals or sheets)[0]


def _cells(book: pd.ExcelFile, sheet: str, rows: int | None) -> pd.DataFrame:
    return pd.read_excel(
        book, sheet, header=None, nrows=rows, dtype=object, na_values=[""], keep_default_na=False
    )


def _as_text(cells: pd.DataFrame) -> list[list[str]]:
    return [["" if pd.isna(cell) else str(cell) for cell in row] for row in cells.to_numpy()]
