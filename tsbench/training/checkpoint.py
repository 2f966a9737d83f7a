"""Tensor files that hold plain values only, and saving one before a signal ends the process."""

import io
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from tsbench.errors import UserError
from tsbench.progress import say
from tsbench.store.atomic import write_files
from tsbench.store.records import FORMAT, NewerFormat, check_format

# submitit announces a Slurm job's time limit with SIGUSR2.
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR2") if hasattr(signal, name)]
_MIN_SECONDS_BETWEEN_EPOCH_SAVES = 1.0


def serialise(content: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    torch.save({"format": FORMAT, **content}, buffer)
    return buffer.getvalue()


def load(path: Path) -> dict[str, Any]:
    """Reads tensors and plain values; a file that asks for anything else is refused, not executed."""
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
        found = content["format"]
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError, LookupError, TypeError) as error:
        raise UserError(
            f"{path} is missing, damaged, or holds more than tensors and plain values."
        ) from error
    check_format(path, found)
    return content


class Checkpoints:
    """Decides when training state is saved. Without a path it keeps nothing."""

    def __init__(self, path: Path | None, code: dict[str, str], seconds: float) -> None:
        self.path, self.code, self.seconds = path, code, seconds
        self._saved_at = time.monotonic()
        self._pending: int | None = None
        self._handlers: dict[int, Any] = {}

    def latest(self) -> dict[str, Any] | None:
        if self.path is None or not self.path.exists():
            return None
        try:
            content = load(self.path)
        except NewerFormat:
            raise
        except UserError as error:
            say(f"{error} Training starts over.")
            return None
        if content["code"] != self.code:
            say(f"{self.path} was written by other model code. Training starts over.")
            return None
        return content

    def offer(self, state: Callable[[], dict[str, Any]], epoch_ended: bool = False) -> None:
        """Save if it is time, or if a signal is waiting, which is then passed on."""
        limit = min(self.seconds, _MIN_SECONDS_BETWEEN_EPOCH_SAVES) if epoch_ended else self.seconds
        waiting = self._pending is not None
        if self.path is not None and (waiting or time.monotonic() - self._saved_at >= limit):
            write_files({self.path: serialise({"code": self.code, **state()})})
            self._saved_at = time.monotonic()
        if waiting:
            self._pass_on()
            self._catch()

    @contextmanager
    def deferring_signals(self) -> Iterator[None]:
        """A first signal waits for the next `offer`; a second one acts at once."""
        self._catch()
        try:
            yield
        finally:
            self._pass_on()

    def _catch(self) -> None:
        if self.path is not None and threading.current_thread() is threading.main_thread():
            self._handlers = {number: signal.signal(number, self._defer) for number in _SIGNALS}

    def _defer(self, number: int, frame: object) -> None:
        if self._pending is not None and number == signal.SIGINT:
            self._pass_on()
        else:
            self._pending = number

    def _pass_on(self) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        pending, self._pending, self._handlers = self._pending, None, {}
        if pending is not None:
            signal.raise_signal(pending)
