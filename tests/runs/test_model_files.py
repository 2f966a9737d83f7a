"""`model=tslib`: a Time-Series-Library model file, unchanged."""

import argparse
import json
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from editing import cells, edit, write
from forked import run_command
from forks import NET_RUN, write_fork, write_model
from running import folders, frame, interrupt_at, numbers, result, results, start, stored

import tsbench

RUN = f"{NET_RUN} dataset.path=data.csv dataset.benchmark=true"


@pytest.fixture(autouse=True)
def fork(cli):
    write_fork()
    frame().to_csv("data.csv")


def test_the_forecast_is_that_of_the_file_called_by_hand(cli, monkeypatch):
    ran = cli(f"{RUN} +model.d_model=7")
    assert "built" not in ran.out
    assert (result()["model"], folders()[0].name[:9]) == ("Net", "file-Net-")
    monkeypatch.syspath_prepend("fork")
    configs = {"enc_in": 3, "c_out": 3, "d_model": 7, "freq": "h", "gain": 0.5, "flip": False}
    configs = argparse.Namespace(seq_len=24, label_len=6, pred_len=8, **configs)
    model = runpy.run_path("fork/models/Net.py")["Model"](configs)
    del sys.modules["layers"], sys.modules["layers.mix"]
    weights = stored()["weights"]
    model.load_state_dict({key[12:]: value for key, value in weights.items() if key != "model.seed"})
    data = frame()
    mean, std = data[:350].mean(), data[:350].std(ddof=0)
    history = torch.tensor(((data - mean) / std).to_numpy(np.float32)[None, -24:]).contiguous()
    times = pd.date_range(data.index[-24], periods=32, freq="h")
    marks = [times.hour / 23, times.day_of_week / 6, (times.day - 1) / 30, (times.day_of_year - 1) / 365]
    marks = torch.tensor(np.array(marks).T[None] - 0.5).float()
    start_rows = torch.cat([history[:, -6:], torch.zeros(1, 8, 3)], 1)
    expected = model(history, marks[:, :24], start_rows, marks[:, 18:])[0][0, -8:].detach().numpy()
    found = tsbench.load(folders()[0]).predict(level=None)[data.columns]
    np.testing.assert_allclose((found - mean) / std, expected, atol=1e-5)


def test_the_flags_that_the_file_reads_are_settings_with_the_forks_defaults(cli):
    shown = cli(f"{RUN} --cfg job").out
    assert "gain: 0.5" in shown and "d_model: 5" in shown and "other_models" not in shown
    cli(f"{RUN} model.gian=1", fails="Net.py has no setting 'model.gian'. Did you mean 'model.gain'?")
    cli(f"{RUN} +model.seq_len=12", fails="follows lookback")
    assert "does not mention gian" in cli(f"{RUN} +model.gian=1").err
    cli(f"-m {RUN} model=tslib,dlinear +model.gain=1,2 output_dir=sweep")
    assert sorted(run["model"] for run in results("sweep")) == ["Net", "Net", "dlinear"]
    assert len(cells(cli, "output_dir=sweep model=Net")) == 2


@pytest.mark.parametrize(
    ("path", "old", "new", "runs"),
    [
        ("fork/layers/mix.py", "1.0 *", "0.1 *", 2),
        ("fork/run.py", "default=0.5", "default=0.1", 2),
        ("fork/layers/mix.py", "WIDTHS = ", "# by frequency\nWIDTHS = ", 1),
        ("fork/exp/loop.py", "return", "return 2 *", 1),
    ],
)
def test_only_an_edit_that_can_matter_makes_a_new_run(cli, path, old, new, runs):
    cli(RUN)
    edit(path, old, new)
    cli(RUN.replace("fork/models", "./fork/layers/../models"))
    assert len(results()) == len({run["val"]["mse"] for run in results()}) == runs


@pytest.mark.parametrize("launcher", ["", "hydra/launcher=joblib hydra.launcher.n_jobs=2"])
def test_two_forks_in_one_sweep_do_not_mix(cli, launcher):
    write_fork("other/fork")
    edit("other/fork/layers/mix.py", "1.0 *", "0.1 *")
    sweep = start(f"-m {RUN} model.file=fork/models/Net.py,other/fork/models/Net.py {launcher}")
    assert sweep.wait() == 0, sweep.communicate()
    cli(f"{RUN} output_dir=alone")
    cli(f"{RUN} model.file=other/fork/models/Net.py output_dir=alone")
    assert numbers() == numbers("alone")
    assert len({cell["mse"] for cell in cells(cli)}) == 2
    assert "layers" not in sys.modules and not list(Path("fork").rglob("__pycache__"))


@pytest.mark.parametrize(
    "line",
    [
        "import layers.scale; factor = layers.scale.FACTOR",
        "from ..layers.scale import FACTOR as factor",
        "from beside import FACTOR as factor",
        "import importlib; factor = importlib.import_module('layers.' + 'scale').FACTOR",
    ],
)
def test_every_way_of_importing_a_sibling_works_and_is_followed(cli, line):
    write_model(f"{line}; return factor * self.last(x)")
    for factor in (1, 2):
        write("fork/layers/scale.py", f"FACTOR = {factor}")
        write("fork/models/beside.py", f"FACTOR = {factor}")
        cli(RUN)
    assert len({run["val"]["mse"] for run in results()}) == 2


def test_the_init_file_of_the_models_runs_only_if_it_is_needed(cli):
    write("fork/models/__init__.py", "from . import Net, Other\n")
    write("fork/models/Other.py", "import absent_package\n")
    cli(RUN)
    edit("fork/models/Other.py", "absent_package", "os")
    assert "already finished" in cli(RUN).err
    write_model("from models import FACTOR; return FACTOR * self.last(x)")
    for factor in (1, 2):
        write("fork/models/__init__.py", f"FACTOR = {factor}\n")
        cli(RUN)
    assert len({run["val"]["mse"] for run in results()}) == 3


def test_a_value_that_the_script_computes_must_be_given(cli):
    edit("fork/run.py", "train(cli.parse_args())", "args = cli.parse_args()\nargs.gain = args.seq_len / 100")
    cli(RUN, fails="Give +model.gain=VALUE")
    cli(f"{RUN} +model.gain=0.24")


def test_a_file_on_its_own_gets_the_librarys_defaults(cli):
    write_model("return self.last(x)", "assert (configs.top_k, configs.d_ff) == (5, 2048)", root="alone")
    cli(f"{RUN} model.file=alone/models/Net.py")
    assert result()["settings"]["model.label_len"] == 12  # its 48 would not fit


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"forward": "return x", "build": "self.size = configs.depth"}, "Give +model.depth=VALUE"),
        ({"forward": "return x", "signature": "x, cycle"}, "must take (x_enc, x_mark_enc"),
        ({"forward": "return None"}, "returns no forecast for long_term_forecast"),
    ],
)
def test_a_file_that_does_not_fit_says_why(cli, model, message):
    write_model(**model)
    cli(RUN, fails=message)


def test_missing_things_are_named(cli):
    cli(f"{RUN} model.file=fork/models/net2.py", fails="Did you mean 'fork/models/Net.py'?")
    cli("model=tslib", fails="model.file has no default")
    edit("fork/layers/mix.py", "from torch", "import absent_package\nfrom torch")
    cli(RUN, fails="layers/mix.py imports the package 'absent_package', which is not installed")
    edit("fork/layers/mix.py", "absent_package", "layers.gone")
    cli(RUN, fails="imports 'layers.gone', which its fork lacks")


def test_the_target_goes_last_and_may_be_returned_alone(cli):
    write_model("return x[:, -1:, -1:].expand(-1, 8, -1) + 0 * self.map.bias.sum()", signature="x")
    cli(f"{RUN} dataset.target=load")
    assert result()["test"]["mse"] == pytest.approx(result()["test"]["naive_mse"])


@pytest.mark.parametrize(("freq", "more"), [("D", ""), ("15min", "dataset.calendar=auto"), (None, "")])
def test_the_calendar_has_the_width_that_the_file_expects(cli, freq, more):
    frame(freq=freq or "h").to_csv("data.csv", index=bool(freq))
    cli(f"{RUN} {more}")
    assert stored()["weights"]["model.model.encode.marks.weight"].shape[1] == (5 if more else 4)


def test_known_columns_go_to_a_model_that_takes_any_width(cli):
    assert "reads neither holidays nor known columns" in cli(f"{RUN} dataset.known=[temp]").err
    write_model("return self.last(x)")
    assert "reads neither holidays nor known columns" in cli(f"{RUN} dataset.known=[temp]").err
    write_model("return self.last(x) + y_mark[:, -8:, 4:].sum(2, keepdim=True)")
    cli(f"{RUN} dataset.known=[temp] output_dir=with")
    cli(f"{RUN} dataset.drop=[temp] output_dir=without")
    assert not result("with")["notes"]
    assert result("with")["val"]["mse"] != result("without")["val"]["mse"]


def test_looked_up_calendars_get_whole_numbers(cli):
    data = frame(2000, freq="315min")  # over a year, with a leap day
    data.to_csv("data.csv")
    write_model(
        "self.configs.embed; open('marks', 'a').write(f'{x_mark[:, 0].tolist()}\\n'); return self.last(x)"
    )
    cli(f"{RUN} model.embed=fixed dataset.calendar=minute trainer.max_epochs=1")
    seen = {tuple(row) for line in Path("marks").read_text().splitlines() for row in json.loads(line)}
    assert len(seen) > 1900
    assert seen <= {(t.month, t.day, t.day_of_week, t.hour, t.minute // 15) for t in data.index}


@pytest.mark.parametrize(
    ("forward", "said"),
    [
        ("return self.last(x)", []),
        ("return self.last(x - x.mean(0))", ["depends on the rest of its batch"]),
        ("return self.last(x + torch.randn_like(x))", ["random in evaluation"]),
        ("return self.last(x.mean(0) + torch.randn_like(x))", ["random in evaluation", "batches of 32"]),
    ],
)
def test_the_run_says_what_makes_its_scores_uncertain(cli, forward, said):
    write_model(forward)
    ran = cli(RUN)
    assert len(result()["notes"]) == len(said)
    assert all(words in ran.err for words in said)


def test_complex_weights_train_as_under_torchs_adam(cli):
    build = "self.turn = torch.nn.Parameter(torch.full((5,), 0.5 + 0.5j))"
    write_model("return torch.fft.irfft(torch.fft.rfft(self.last(x).mT) * self.turn, 8).mT", build)
    cli(f"{RUN} trainer=tslib trainer.max_steps=1")
    moved = torch.view_as_real(stored()["weights"]["model.model.turn"])[1:-1] - 0.5
    torch.testing.assert_close(moved.abs(), torch.full((3, 2), 0.01))  # Adam's first step is the rate


def test_draws_that_a_model_does_not_store_survive_another_seed(cli):
    write_model("return self.last(x) + self.shift", "self.shift = numpy.random.rand()")
    tsbench.check_model("model=tslib", "model.file=fork/models/Net.py")


def test_it_resumes_inside_a_norm_and_serves_the_other_commands(cli, monkeypatch):
    run = f"{RUN} norm=revin"
    cli(f"{run} output_dir=unbroken")
    with monkeypatch.context() as patch:
        interrupt_at(patch, 15)
        cli(run, fails="Stopped")
    assert "resumed at step 15" in cli(run).err
    assert numbers() == numbers("unbroken")
    assert "by step" in cli("inspect run=outputs").out.lower()
    frame(700).to_csv("newer.csv")
    cli("update run=outputs dataset.path=newer.csv output_dir=updated")
    cli("model=ridge lookback=24 horizon=8 dataset.path=data.csv dataset.benchmark=true")
    assert (
        "Net" in cli("model=ensemble lookback=24 horizon=8 dataset.path=data.csv dataset.benchmark=true").err
    )
    cli(f"tune {RUN} model.gain=0.1,1 trials=2 seeds=1 output_dir=tuned")
    assert result("tuned")["model"] == "Net" and result("tuned")["tuned"]["trials"] == 2


def test_a_stored_run_loads_only_a_file_that_the_user_has_named(cli, monkeypatch):
    cli(RUN)
    forecast = cli("predict run=outputs").out
    assert run_command("predict run=outputs").stdout == forecast
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("a_colleague").resolve()))
    ran = run_command("predict run=outputs")
    out, err = ran.stdout, ran.stderr
    assert not out and "built" not in err and "If you trust that code" in err
    shutil.move("fork", "moved")
    cli("predict run=outputs", fails="Say where it is with model.file=PATH")
    assert cli("predict run=outputs model.file=moved/models/Net.py").out == forecast
    edit("moved/layers/mix.py", "1.0 *", "0.1 *")
    cli(
        "predict run=outputs model.file=moved/models/Net.py",
        fails="edited since it was trained (layers/mix.py)",
    )
