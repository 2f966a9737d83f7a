"""The command line: the first bare word picks the command, and the rest is Hydra's grammar."""

import argparse
import errno
import gc
import importlib
import io
import os
import sys

from tsbench import __version__, process
from tsbench.commands import COMMANDS
from tsbench.conf import BUILT_IN
from tsbench.core import snapshot
from tsbench.errors import UserError, did_you_mean

_TSLIB_FLAGS = {"--model", "--model_id", "--task_name", "--is_training"}
# The setting that a bare word after a command was probably meant for.
_SUBJECTS = {"report": "output_dir", "runs": "output_dir", "reproduce": "table", "describe": "dataset"}
_SUBJECTS |= dict.fromkeys(("predict", "inspect", "update", "evaluate"), "run") | {"fev": "benchmark"}


def main() -> None:
    if "_ARGCOMPLETE" in os.environ:  # the shell asks for completions; this exits
        from tsbench.commands.completion import Finder

        Finder()(_parser(), always_complete_options=False)
    process.is_ours = True
    gc.set_threshold(20_000)  # at Python's 700, collecting takes a tenth of the time of imports
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # redirected, it may lack the characters of tables and names
    if process.is_one_of_torchruns():
        from tsbench.runs.team import in_team

        status = in_team(lambda: run(sys.argv[1:])) or 0
    else:
        status = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:  # already reported; else Python would fail on it again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if "triton" not in sys.modules:  # it would report its frozen objects as leaks
        gc.freeze()  # collecting the objects of torch at exit would take most of a second
    sys.exit(status)


def run(arguments: list[str]) -> int:
    try:
        with snapshot.dropped_afterwards():
            _dispatch(arguments)
        sys.stdout.flush()
        return 0
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as interrupt:
        print("\nStopped.", *getattr(interrupt, "__notes__", ()), file=sys.stderr)
        return 130
    except BrokenPipeError:  # as in `tsbench list | head`
        return 141
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        print(f"Error: {error.strerror}. Free some space, then repeat the command.", file=sys.stderr)
        return 1


def _dispatch(arguments: list[str]) -> None:
    is_tslib = arguments[:1] == ["tslib"] or _TSLIB_FLAGS & {word.partition("=")[0] for word in arguments}
    if is_tslib and not {"-h", "--help"} & set(arguments):
        from tsbench.commands import tslib

        tslib.main(arguments[1:] if arguments[0] == "tslib" else arguments)
        return
    flags, unknown = _parser().parse_known_intermixed_args(arguments)
    if unknown:
        raise UserError(f"There is no flag {unknown[0]}. Settings are written KEY=VALUE, as in horizon=96.")
    words, command = flags.words, "train"
    if words and not _is_override(words[0]):
        command, *words = words
        if command not in COMMANDS:
            raise UserError(f"There is no command '{command}'. {did_you_mean(command, COMMANDS)}")
    if flags.completion:
        import argcomplete

        print(argcomplete.shellcode(["tsbench"], use_defaults=False, shell=flags.completion))
        return
    if flags.help:
        print(_help(command))
        return
    if command in _SUBJECTS and len(bare := [word for word in words if not _is_override(word)]) == 1:
        if bare[0].endswith(".yaml"):
            raise UserError(f"A config file needs its flag. Did you mean -cn {bare[0]}?")
        raise UserError(f"Settings are written KEY=VALUE. Did you mean {_SUBJECTS[command]}={bare[0]}?")
    from tsbench.config.invocation import Invocation

    invocation = Invocation(command, words, flags.multirun, flags.config_dir, flags.config_name, flags.cfg)
    importlib.import_module(f"tsbench.commands.{command}").main(invocation)


def _is_override(word: str) -> bool:
    return "=" in word or word.startswith("~")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "tsbench", usage="tsbench [COMMAND] [-m] [KEY=VALUE ...]", add_help=False
    )
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("-m", "--multirun", action="store_true", help="run every combination of a,b,c values")
    parser.add_argument("-c", "--cfg", choices=["job", "hydra"], help="show the final settings and stop")
    parser.add_argument("--resolve", action="store_true", help=argparse.SUPPRESS)  # --cfg always resolves
    parser.add_argument("-cd", "--config-dir", metavar="DIR", help="a folder of your own config files")
    parser.add_argument(
        "-cn", "--config-name", metavar="FILE", default="train", help="your own primary config"
    )
    parser.add_argument("-h", "--help", action="store_true", help="also after a command")
    parser.add_argument("--completion", choices=["bash", "zsh"], help="print a script for tab completion")
    parser.add_argument("--version", action="version", version=__version__)
    return parser


def _help(command: str) -> str:
    def config(name: str) -> tuple[str, str]:
        """A config's first comment describes it, and its commented keys are its manual."""
        summary, _, body = (BUILT_IN / f"{name}.yaml").read_text("utf-8").partition("\n")
        return summary.removeprefix("# "), body

    summary, body = config(command)
    if command != "train":
        return f"usage: tsbench {command} [KEY=VALUE ...]\n\n{summary}\n\n{body}".rstrip()
    commands = "\n".join(f"  {name:<10} {config(name)[0].partition('. ')[0]}" for name in COMMANDS)
    settings = body.partition("\n\n")[2]
    return f"""{_parser().format_help()}
commands (train is the default):
{commands}

examples:
  tsbench model=autoformer dataset=etth1 horizon=96 recipe=compact
  tsbench -m model=naive,dlinear,patchtst horizon=96,192 seed=0,1,2
  tsbench model=informer attention=differential norm=revin trainer.lr=3e-4
  tsbench model=patchtst dataset.path=load.csv dataset.target=OT

groups: model, dataset, attention, cross_attention, norm, trainer, recipe. `tsbench list` shows their
choices, and --cfg job the settings of the chosen ones.

{settings}""".rstrip()
