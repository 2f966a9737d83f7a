"""Tab completion, typed into the real shells."""

import os
import shlex
import shutil
import sys

import pytest
from reporting.made_runs import result, save

from tsbench.commands.completion import Line

pytestmark = pytest.mark.filterwarnings("ignore:.*forkpty")  # the child only starts another program
SHELLS = {
    "bash": (["--norc", "--noprofile"], "true"),
    "zsh": (["-f"], "autoload -U compinit; compinit -u -D; bindkey -e"),
}
# Asked to run, this shows the words that the shell gave it.
PROGRAM = """#!{python}
import os, sys
if "_ARGCOMPLETE" in os.environ or sys.argv[1:2] == ["--completion"]:
    sys.modules["torch"] = None
    from tsbench.cli import main
    main()
print("<" + "|".join(sys.argv[1:]) + ">END")
"""


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    folder = tmp_path_factory.mktemp("completion")
    files = {
        "bin/tsbench": PROGRAM.format(python=sys.executable),
        "mine/model/zebra.yaml": "_target_: trap.Net\nstripes: 3\n",
        "mine/trap.py": "open('imported', 'w')\n",
        "outputs/run-1/baseline.tag": "",
        "my data $(touch ran).csv": "",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "bin/tsbench").chmod(0o755)
    return folder


@pytest.fixture(scope="module", params=SHELLS)
def typed(request, place):
    """Types a line, Tabs included, and returns the arguments that it came to."""
    pexpect, (flags, setup) = pytest.importorskip("pexpect"), SHELLS[request.param]
    if not (program := shutil.which(request.param)):
        pytest.skip(f"{request.param} is not installed")
    path = f"{place / 'bin'}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "HOME": str(place), "TERM": "vt100"}
    shell = pexpect.spawn(program, flags, cwd=place, env=environment, encoding="utf-8", timeout=60)

    def enter(line):
        shell.sendline(line)
        shell.expect(r"<([^<\n]*)>END")
        return shell.match[1].split("|")

    enter(f'{setup}; eval "$(tsbench --completion {request.param})"; tsbench')
    yield lambda keys: enter(f"tsbench {keys}")
    shell.close(force=True)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("repr\tdry\tt\t", "reproduce dry_run=true"),
        ("model=patc\thori\t48", "model=patchtst horizon=48"),
        ("seed=1 -m model=naive,itr\t", "seed=1 -m model=naive,itransformer"),
        ("--multi\ttrainer.sched\tone\t", "--multirun trainer.schedule=one_cycle"),
        ("-cd mine model=zeb\tmodel.str\t5", "-cd mine model=zebra model.stripes=5"),
        ("--cfg j\t", "--cfg job"),
        ("runs state=interr\ttag=ba\t", "runs state=interrupted tag=baseline"),
        ("predict run=outp\tr\t", "predict run=outputs/run-1/"),
        ("inspect trai\tcp\t", "inspect trainer.device=cpu"),
        ("dataset.path=my\t", "'dataset.path=my data $(touch ran).csv'"),
        ("-cd absent model=pat\t", "-cd absent model=pat"),
    ],
)
def test_tab_completes_the_line(typed, place, keys, expected):
    assert typed(keys) == shlex.split(expected)
    assert not (place / "imported").exists()
    assert not (place / "ran").exists()


def offered(line):
    *words, start = line.split(" ")
    return Line(words, None, "train").completions(start)


def test_settings_follow_the_chosen_models():
    assert offered("model=dlinear model.he") == []
    assert offered("model=dlinear,informer model.he") == ["model.heads="]
    assert offered("model=informer attention.fa") == ["attention.factor="]
    assert offered("seed=0 train") == ["trainer.", "trainer="]
    assert offered("metrics=[mse,sm") == ["metrics=[mse,smape"]


def test_a_report_is_offered_what_is_stored(tmp_path):
    save(tmp_path / "a", result("MyNet", variant={"norm": "none", "model.d_wide": 3}))
    save(tmp_path / "b", result("dlinear"))
    expected = {
        "figure=lea": ["figure=learning"],
        "figure=look": ["figure=lookback"],
        "rows=dataset,nor": ["rows=dataset,norm"],
        "baseline=dl": ["baseline=dlinear"],
        "rows=[norm] baseline=no": ["baseline=none"],
        "model=My": ["model=MyNet"],
        "model.d_w": ["model.d_wide="],
    }
    assert {words: offered(f"report output_dir={tmp_path} {words}") for words in expected} == expected


def test_a_command_is_offered_only_what_it_takes():
    assert offered("list ") == []
    assert offered("reproduce table=itr") == ["table=itransformer2024"]
    with_a_run = ["dataset.", "layout=", "level=", "out=", "plot=", "quantiles=", "run=", "trainer."]
    assert offered("predict run=x ") == with_a_run
    assert offered("predict run=x trainer.") == ["trainer.device="]
    assert {*with_a_run, "horizon=", "backtest."} <= set(offered("predict "))
    assert offered("predict dataset.path=a.csv dataset.ta") == ["dataset.target="]
    assert offered("predict run=x dataset.ta") == []  # the stored run fixes its target
    assert offered("report format=j") == ["format=json"]
