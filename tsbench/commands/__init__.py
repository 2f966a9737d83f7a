"""One module a command, imported on demand, and tab completion for them.

A command has `main`. Its `TAKES_MORE`, if it has one, says how the keys beyond its `Options` may start.
"""

COMMANDS: tuple[str, ...] = ("train", "report", "runs", "reproduce", "describe", "predict", "inspect")
COMMANDS += ("update", "evaluate", "tune", "tslib", "fev", "list")
