"""Commands in processes of their own, forked from one that has imported the libraries, but no tsbench."""

import multiprocessing
import os
import shlex
import subprocess
import sys
import tempfile
import types
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
_CONTEXT.set_forkserver_preload(["pytest", "torch", "torch.distributed.run", "pandas", "hydra", "rich.table"])
_SECONDS = 120
_PATH = list(sys.path)  # before any test has added its folders


def run_python(program, arguments=(), first_on_path=None):
    """Like `python -c`, without the seconds that importing torch takes."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "out"), Path(folder, "err")
        path = [first_on_path, *_PATH] if first_on_path else _PATH
        given = program, list(map(str, arguments)), path, dict(os.environ), outputs
        process = _CONTEXT.Process(target=_in_child, args=given)
        process.start()
        process.join(_SECONDS)
        if process.is_alive():
            process.kill()
            raise subprocess.TimeoutExpired(program, _SECONDS)
        return subprocess.CompletedProcess(
            arguments, process.exitcode, *(o.read_text("utf-8") for o in outputs)
        )


def run_command(line, prelude="", first_on_path=None):
    """A tsbench command, after the Python in `prelude`."""
    return run_python(f"{prelude}\nfrom tsbench.cli import main\nmain()", shlex.split(line), first_on_path)


def _in_child(program, arguments, path, environment, outputs):
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, output in enumerate(outputs, start=1):
        os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    sys.argv = ["-c", *arguments]
    sys.path[:] = path
    sys.modules["__main__"] = main = types.ModuleType("__main__")
    exec(program, vars(main))
