"""Messages and progress bars. Both go to standard error; results go to standard output."""

import sys

from tqdm import tqdm


def say(message: str) -> None:
    if not sys.stderr.isatty():  # no bars to step around, and tqdm's lock is slow to create
        print(message, file=sys.stderr, flush=True)
    else:
        tqdm.write(message, file=sys.stderr)


def progress_bar(total: int, done: int, unit: str) -> tqdm:
    """Silent when standard error is not a terminal."""
    return tqdm(total=total, initial=done, unit=unit, leave=False, disable=None, dynamic_ncols=True)
