"""The Python API gives what the commands give."""

import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from running import FILE, SMALL, folders, frame, numbers, result

import tsbench
from tsbench.commands import COMMANDS
from tsbench.errors import UserError

SIZES = {"lookback": 24, "horizon": 8, "trainer__max_epochs": 2}
DEMO = SIZES | {"dataset__rows": 600}


@pytest.fixture(autouse=True)
def prints_nothing(cli, capsys):
    yield
    assert capsys.readouterr().out == ""


def test_every_command_has_a_function():
    named_otherwise = {"train": "run", "runs": "list_runs", "list": "choices"}
    for command in COMMANDS:
        assert callable(getattr(tsbench, named_otherwise.get(command, command)))


@pytest.mark.parametrize(
    "keywords",
    [
        {"model": "dlinear", "model__moving_avg": 5, "trainer__lr": 0.01, "trainer__clip": None},
        {"model": {"name": "dlinear", "moving_avg": np.int64(5)}, "trainer": {"lr": 0.01, "clip": None}},
        {"model.moving_avg": 5, "trainer.lr": np.float64(0.01), "trainer.clip": None},
    ],
)
def test_keywords_name_the_run_that_overrides_name(cli, keywords):
    cli(f"{SMALL} model.moving_avg=5 trainer.lr=0.01 trainer.clip=null")
    tsbench.run("trainer.lr=0.5", **DEMO, **keywords, output_dir=Path("python"))
    assert numbers("python") == numbers()


def test_a_keywords_text_is_never_parsed(cli):
    frame().rename(columns={"load": "a,b [kW]", "temp": "null"}).to_csv("it's, 1=2.csv")
    source = {"path": "it's, 1=2.csv", "target": "a,b [kW]", "known": ["null"]}
    table = tsbench.sweep(model="naive", dataset=source, metrics=["mse", "smape"], tag=["x", "y"], **SIZES)
    assert (result()["data"]["targets"], result()["data"]["known"]) == (["a,b [kW]"], ["null"])
    assert table["tags"].tolist() == [["x", "y"]]


def test_lists_are_swept_and_filter_the_results():
    table = tsbench.sweep("model=naive,ridge", seed=range(2), **DEMO | {"horizon": np.array([4, 8])})
    assert len(set(zip(table["model"], table["seed"], table["horizon"], strict=True))) == 8
    chosen = tsbench.results(model="ridge", seed=[1], horizon=[4, 8])
    assert chosen[["model", "seed", "horizon"]].to_numpy().tolist() == [["ridge", 1, 4], ["ridge", 1, 8]]
    known = tsbench.sweep(model="naive", data=frame(), dataset__known=[[], ["small"]], **SIZES)
    assert known["dataset.known"].tolist() == [[], ["small"]]


def test_a_config_file_and_a_launcher_are_keywords_too():
    Path("mine.yaml").write_text("defaults: [train, {override model: naive}, _self_]\n")
    table = tsbench.sweep(config_name=Path("mine.yaml"), **DEMO, **{"hydra/launcher": "basic"})
    assert table["model"].tolist() == ["naive"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"horizn": 8}, "Did you mean 'horizon'"),
        ({"horizon": [4, 8]}, "horizon=[4, 8] does not fit"),
        ({"model": object()}, "model has the type object"),
        ({"data": frame(), "dataset": "etth1"}, "either data= or a dataset"),
        ({"data": frame(), "dataset": {"path": "a.csv"}}, "either data= or a dataset"),
    ],
)
def test_a_mistake_is_named(keywords, message):
    with pytest.raises(UserError, match=re.escape(message)):
        tsbench.run(**keywords)


def test_a_frame_serves_every_command_on_a_stored_run_as_its_file_does(cli):
    old, new = frame(400).round(3), frame(900).round(3)
    old.to_csv("data.csv")
    new.to_csv("newer.csv")
    cli(f"{FILE} output_dir=files")
    printed = cli("predict run=files dataset.path=newer.csv level=80").out
    cli("update run=files dataset.path=newer.csv output_dir=updated")
    cli("evaluate run=files dataset.path=newer.csv output_dir=moved")
    described = json.loads(cli("describe dataset.path=data.csv format=json").out)

    run = tsbench.run(data=old, dataset__benchmark=True, **SIZES)
    future = tsbench.predict(run=run, data=new, level=80, out="future.csv", trainer__device="cpu")
    assert Path("future.csv").read_text() == printed
    np.testing.assert_allclose(future.iloc[:, 1:], pd.read_csv(io.StringIO(printed)).iloc[:, 1:], rtol=1e-6)
    assert tsbench.inspect(run=run, data=old).model.mse == pytest.approx(result("files")["test"]["mse"])
    assert tsbench.update(run=run, data=new).result.test.mse == result("updated")["test"]["mse"]
    moved = tsbench.evaluate(run=run, data=new, dataset__noise=[0, 0.5])
    assert moved["test.mse"][0] == result("moved")["test"]["mse"] != moved["test.mse"][1]
    assert json.dumps(tsbench.describe(data=old)) == json.dumps(described).replace("data.csv", "DataFrame")


def test_report_returns_what_the_command_prints(cli):
    tsbench.sweep(model=["naive", "ridge", "seasonal_naive"], **DEMO)
    printed = cli("report model=naive,ridge format=markdown").out
    assert tsbench.report(model=["naive", "ridge"], format="markdown") == printed


def test_tune_searches_a_list():
    rates = [1e-6, 1e-2]
    search = {"model": "dlinear", "trainer__lr": rates, "trials": 4, "seeds": 2}
    table = tsbench.tune(data=frame(), score_test=False, **search, **SIZES)
    assert table[["seed", "trainer.lr"]].to_numpy().tolist() == [[0, 1e-2], [1, 1e-2]]


def test_reproduce_returns_the_comparison(cli):
    frame().to_csv("data.csv")
    Path("table.csv").write_text("model,dataset,lookback,horizon,mse,mae\nnaive,data.csv,24,8,0.5,0.4\n")
    assert "Plan" in tsbench.reproduce(table="table.csv", seeds=1, dry_run=True)
    assert not folders()
    text = tsbench.reproduce(table="table.csv", seeds=1, format="csv", tag="again")
    assert f"{result()['test']['mse']:.3f}" in text
    assert text == cli("reproduce table=table.csv seeds=1 format=csv").out
    assert tsbench.results()["tags"].tolist() == [["again"]]


def test_tslib_returns_the_runs_or_the_command(cli):
    frame().rename_axis("date").to_csv("data.csv")
    flags = "--model DLinear --data custom --root_path . --data_path data.csv --target temp"
    flags += " --seq_len 24 --label_len 0 --pred_len 8 --train_epochs 1"
    command = tsbench.tslib(*flags.split(), dry_run=True)
    assert tsbench.tslib(*flags.split())["test.mse"].tolist() == [result()["test"]["mse"]]
    assert "already finished" in cli(command.removeprefix("tsbench ")).err


def test_runs_are_listed_and_deleted(capsys):
    empty = tsbench.list_runs()
    tsbench.sweep(model=["naive", "ridge"], **DEMO)
    naive, ridge = folders()
    table = tsbench.list_runs(model="ridge", add_tag="keep")
    assert table[["folder", "state", "tags"]].to_numpy().tolist() == [[str(ridge), "finished", ["keep"]]]
    assert (len(empty), list(empty)) == (0, list(table))
    capsys.readouterr()
    assert tsbench.delete_runs(tag=None) == [] and folders() == [naive, ridge]
    assert naive.name in (shown := capsys.readouterr().err) and "ask=False" in shown
    assert tsbench.delete_runs(tag=None, ask=False) == [naive]
    assert folders() == [ridge]
    assert tsbench.list_runs(tag=None).empty and tsbench.results(tag=None).empty
    with pytest.raises(UserError, match="Every run has a tag"):
        tsbench.report(tag=None)


def test_results_tell_a_mistyped_folder_from_an_empty_one(tmp_path):
    assert tsbench.results(tmp_path).empty
    with pytest.raises(UserError, match="no folder outptus"):
        tsbench.results("outptus")


def test_choices_include_the_users_own():
    found = tsbench.choices(Path(__file__).parents[2] / "docs" / "examples")
    assert {"perceptron", "dlinear"} <= found["model"].keys()
    assert "smape" in found["metrics"]
    assert found["trainer"]["default"].startswith("Warm-up")


def test_what_runs_no_model_imports_no_torch():
    tsbench.run(model="naive", **DEMO)
    calls = "t.list_runs(); t.results(model='naive'); t.choices(); t.describe()"
    program = f"import sys, tsbench as t; {calls}; print('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"


def test_the_manuals_example_runs(capsys):
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text("utf-8")
    exec(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[0], {})
    assert "finished" in capsys.readouterr().out
    assert len(folders()) == 1 + 8 + 2
