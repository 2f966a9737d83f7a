"""The nine standard files: found or downloaded, and read exactly as published."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from tsbench.data.series import Series
from tsbench.data.step import Step
from tsbench.errors import UserError

_TIMEOUT_SECONDS = (5, 30)  # to connect, and between two pieces of the file


def load(
    *,
    data_dir: Path,
    label: str,
    file: str,
    url: str,
    sha256: str,
    shape: list[int],
    borders: list[int] | None,
) -> Series:
    """Nothing is cleaned: published scores include Weather's repeated row and its -9999s."""
    if len(shape) != 2 or (borders is not None and len(borders) != 3):
        raise UserError("dataset.shape takes [rows,channels] and dataset.borders takes three row numbers.")
    path = data_dir / file
    if not path.exists():
        download(url, sha256, path)
    remedy = f"Delete it to download {label} afresh. For your own data, use: dataset=file dataset.path={path}"
    try:
        table = pd.read_csv(path, encoding_errors="replace")
        dates = table.pop(table.columns[0])
        if table.shape != tuple(shape):
            raise ValueError(
                f"it has {len(table):,} rows and {table.shape[1]} channels, not {shape[0]:,} and {shape[1]}"
            )
        times = pd.DatetimeIndex(pd.to_datetime(dates.astype(str))).as_unit("us").rename(None)
        values = np.ascontiguousarray(table.to_numpy(np.float64))
        if times.hasnans or not np.isfinite(values).all():
            raise ValueError("it has empty cells")
    except (ValueError, OSError) as error:
        cause = str(error).strip().splitlines()[0].rstrip(".")
        raise UserError(f"{path} is not the {label} benchmark: {cause}. {remedy}") from error
    ends = None if borders is None else (borders[0], borders[1], borders[2])
    return Series(values, tuple(table.columns), times, Step.infer(times), label, ends)


def download(url: str, sha256: str, path: Path) -> None:
    """pooch renames the file into place once its checksum is right; the lock spares a second download."""
    import filelock
    import pooch

    pooch.get_logger().setLevel("WARNING")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(path.with_name(f".{path.name}.lock")):
            if path.exists():
                return
            print(f"Downloading {path.name} to {path.parent}", file=sys.stderr)
            fetch = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=_TIMEOUT_SECONDS)
            pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent, downloader=fetch)
    except (OSError, ValueError) as error:
        raise UserError(
            f"Could not download {path.name}: {_cause(error)}.\n"
            f"Get it from {url}\nand save it as {path.absolute()}, or point data_dir at a folder that has it."
        ) from error


def _cause(error: Exception) -> str:
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code}"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the connection broke off"
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "the server cannot be reached"
    if "does not match the known hash" in str(error):
        return "what arrived does not have the checksum in dataset.sha256"
    return getattr(error, "strerror", None) or str(error).rstrip(".")
