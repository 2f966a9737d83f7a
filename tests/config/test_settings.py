"""Composition, precedence, and the messages for mistakes."""

import csv
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from building import MODELS, TREE, config
from running import SMALL, folders, result, results

import tsbench
from tsbench.cli import COMMANDS
from tsbench.config.recipes import Request, paper
from tsbench.config.tree import GROUPS

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
RECIPES = Path(__file__).parents[3] / "shared" / "papers" / "recipes.csv"


@pytest.fixture
def shown(cli):
    return lambda line: yaml.safe_load(cli(f"{line} --cfg job").out)


@pytest.mark.parametrize("group", GROUPS)
def test_every_file_composes(group):
    for name in TREE.options(group):
        extra = {"file": {"dataset.path": "x.csv"}, "tslib": {"model.file": __file__}}.get(name, {})
        extra = extra if group != "trainer" else {}
        assert config(**{"model": "transformer", group: name}, **extra).all_settings[group] == name


@pytest.mark.parametrize("model", MODELS)
def test_presets_name_only_settings_that_exist(model):
    declared = TREE.compose({"model": model}).declarations
    for recipe, block in (("none", "_presets_"), ("compact", "_compact_")):
        settings = config(model=model, recipe=recipe).all_settings
        wanted = {k: 96 if v == "${lookback}" else v for k, v in declared.get(f"model.{block}", {}).items()}
        if model.startswith("fedformer"):
            wanted.pop("attention.factor", None)  # inherited from Autoformer's file
        assert {key: settings[key] for key in wanted} == wanted
    assert set(declared.get("model._search_", {})) <= set(settings)


def test_compact_leaves_the_naive_models_alone_and_its_step_cap_yields_to_epochs():
    assert not config(model="naive", recipe="compact").profile
    assert config(model="dlinear", recipe="compact").profile
    assert config(model="dlinear", recipe="compact").trainer.max_steps
    assert config(model="dlinear", recipe="compact", **{"trainer.max_epochs": 50}).trainer.max_steps is None


def test_a_setting_from_a_config_file_is_named_as_the_users_own(cli):
    Path("mine.yaml").write_text("defaults: [train, _self_]\nmodel: {moving_avg: 5}\n")
    cli(f"--config-name mine.yaml {SMALL}")
    assert result()["variant"]["model.moving_avg"] == 5


def test_a_model_brings_its_papers_parts_and_the_command_line_wins(shown):
    informer = shown("model=informer")
    assert (informer["attention"]["name"], informer["cross_attention"]["name"]) == ("probsparse", "full")
    assert "cross_attention" not in shown("model=informer attention=differential")
    assert shown("model=patchtst")["norm"]["name"] == "instance"
    assert shown("model=patchtst norm=none")["norm"]["name"] == "none"
    assert shown("model=fedformer")["attention"]["equations"] == "released"
    assert shown("model=transformer attention=fourier")["attention"]["equations"] == "paper"
    assert shown("model=nonstationary attention=autocorrelation")["attention"]["destationary"]
    assert [shown(f"dataset={name}")["horizon"] for name in ("ili", "etth1", "ili horizon=96")] == [
        24,
        96,
        96,
    ]


def test_the_command_line_beats_a_recipe(shown):
    official = shown("model=dlinear dataset=etth2 recipe=paper")
    assert (official["lookback"], official["trainer"]["lr"]) == (336, 0.05)
    changed = shown("model=dlinear dataset=etth2 recipe=paper lookback=96 trainer.lr=1e-4")
    assert (changed["lookback"], changed["trainer"]["lr"], changed["trainer"]["schedule"]) == (
        96,
        1e-4,
        "halving",
    )
    assert shown("model=dlinear dataset=etth2 recipe=paper trainer=restarts")["trainer"]["lr"] == 1e-4


def test_a_users_config_file_beats_a_recipe_too(shown):
    Path("mine.yaml").write_text(
        "defaults: [train, {override model: informer}, {override recipe: compact}, "
        "{override norm: none}, _self_]\n"
        "model: {d_model: 512}\n"
    )
    settings = shown("--config-name mine.yaml")
    assert (settings["model"]["d_model"], settings["norm"]["name"]) == (512, "none")
    assert settings["model"]["d_ff"] < 2048
    assert shown("--config-name mine.yaml model.d_model=16")["model"]["d_model"] == 16


def test_hydras_grammar(cli, shown):
    assert shown("horizon=48 'lookback=${horizon}'")["lookback"] == 48
    assert shown("'~trainer.clip'")["trainer"]["clip"] is None
    assert shown("'dataset.target=T (°C)'")["dataset"]["target"] == "T (°C)"
    assert shown("'dataset.known=[größe,b c]'")["dataset"]["known"] == ["größe", "b c"]
    swept = list(yaml.safe_load_all(cli("-m 'model=glob(*naive)' 'seed=range(3)' --cfg job").out))
    assert [(s["model"]["name"], s["seed"]) for s in swept] == [
        (m, i) for m in ("naive", "seasonal_naive") for i in range(3)
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("model=informr", "Did you mean 'informer'"),
        ("dataset=ETTh1", "Did you mean 'etth1'"),
        ("model=dlinear attention=ful", "Did you mean 'full'"),
        ("horizn=3", "Did you mean 'horizon'"),
        ("modle=informer", "Did you mean 'model'"),
        ("lr=0.1", "Did you mean 'trainer.lr'"),
        ("pred_len=3", "Did you mean 'horizon'"),
        ("+typo=1", "no setting 'typo'"),
        ("+model.typo=1", "no setting 'model.typo'"),
        ("model=informer model.d_modl=8", "Did you mean 'model.d_model'"),
        ("model=informer model.factor=3", "Did you mean 'attention.factor'"),
        ("model=dlinear model.label_len=4", "model=dlinear has no setting 'model.label_len'"),
        ("model._target_=os.system", "no setting"),
        ("trainer.schedule=cosin", "Did you mean 'cosine'"),
        ("trainer.lr=fast", "a number"),
        ("trainer.lr=nan", "trainer.lr"),
        ("horizon=0", ">= 1"),
        ("horizon=1.5", "a whole number"),
        ("model=informer model.dropout=1.5", "model.dropout=1.5"),
        ("features=X", "Choose from"),
        ("dataset.split=1:2", "three positive shares"),
        ("dataset.target=laod", "Did you mean 'load'"),
        ("dataset=file", "dataset.path has no default"),
        ("horizon=96,192", "Add -m"),
        ("-m 'trainer.lr=interval(0,1)'", "tsbench tune"),
        ("horizon 96", "no command 'horizon'"),
        ("--horizon 96", "no flag --horizon"),
        ("dataset=load.csv", "write dataset.path=load.csv"),
        ("dataset=etth1 dataset.path=load.csv", "dataset=etth1 has no setting 'dataset.path'"),
        ("predict outputs/mine", "Did you mean run=outputs/mine"),
        ("predict run=nowhere", "no run at nowhere"),
        ("predict run=.", "no finished run"),
        ("reproduce table=dlinear2023 out=table.json", "format=json is not a choice"),
        ("raport", "Did you mean 'report'"),
        ("report fromat=csv", "no runs"),
        ("predict", "needs your data"),
        ("inspect", "run has no default"),
        ("predict run=x levle=3", "Did you mean 'level'"),
        ("trainer.device=cuda:9", "devices are visible"),
        ("hydra/launcher=jolib", "jolib"),
        ("-m horizon=8,9999", "rows and needs"),
        ("-m model=naive,informer model.heads=8,7", "does not divide"),
    ],
)
def test_a_mistake_is_named_before_any_work(cli, line, message):
    assert len(cli(line, fails=message).err.splitlines()) < 15
    assert not Path("outputs").exists()


def test_a_setting_that_only_some_swept_models_have_goes_to_those(cli):
    ran = cli(
        f"-m {SMALL} model=naive,itransformer attention=full,fourier model.d_model=8 trainer.max_epochs=0"
    )
    assert [(r["model"], r["settings"].get("model.d_model")) for r in results()] == [
        ("itransformer", 8)
    ] * 2 + [("naive", None)]
    assert "naive has no attention" in ran.err


def test_help_list_and_mistakes_do_not_load_torch_or_pandas(tmp_path):
    program = (
        "import sys; from tsbench.cli import run, COMMANDS\n"
        "lines = ['-h'], ['list'], ['model=informer', 'model.heds=1']\n"
        "assert list(map(run, lines)) == [0, 0, 1]\n"
        "assert 'pandas' not in sys.modules\n"
        "assert run(['report']) == 1 and 'torch' not in sys.modules"
    )
    listed = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout
    assert all(f"  {name} " in listed for name in (*MODELS, *COMMANDS))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(cli, command):
    assert cli(f"{command} --help").out.startswith("usage: tsbench")


def test_the_docs_own_model_attention_and_dataset_work(cli):
    own = f"--config-dir {EXAMPLES} dataset=tides lookback=48 horizon=12"
    cli(f"{own} model=perceptron trainer.max_epochs=5")
    assert result()["test"]["mse"] < result()["test"]["seasonal_naive_mse"]
    assert "my_parts" in result()["code"]
    assert len(cli(f"predict --config-dir {EXAMPLES} run={folders()[0]}").out.splitlines()) == 13
    cli(f"{own} model=itransformer attention=mean trainer.max_epochs=1")
    assert "perceptron" in cli(f"list --config-dir {EXAMPLES}").out
    tsbench.check_model("model=perceptron", config_dir=str(EXAMPLES))
    tsbench.check_model("model=itransformer", "attention=mean", config_dir=str(EXAMPLES))


def test_a_users_file_with_a_built_in_name_is_refused(cli):
    shutil.copytree(EXAMPLES, "mine")
    Path("mine/model/perceptron.yaml").rename("mine/model/dlinear.yaml")
    cli("--config-dir mine", fails="has the name of a built-in config")


def test_the_paper_recipe_says_when_a_gap_was_filled():
    assert config(model="itransformer", dataset="etth1", recipe="paper").notes == ()
    (note,) = config(model="nonstationary", dataset="etth1", recipe="paper").notes
    assert "Time-Series-Library" in note
    table = config(
        model="dlinear", dataset="etth2", recipe="paper", recipe__table="itransformer2024", lookback=96
    )
    assert (table.trainer.lr, table.lookback) == (1e-4, 96)
    assert config(model="itransformer", dataset="ili", recipe="paper").lookback == 36


def test_the_paper_recipe_gives_back_every_official_script():
    if not RECIPES.exists():
        pytest.skip("the table of official scripts is not beside this checkout")
    names = {
        "lookback": "lookback",
        "d_model": "model.d_model",
        "n_heads": "model.heads",
        "d_ff": "model.d_ff",
    }
    names |= {"e_layers": "model.encoder_layers", "factor": "attention.factor", "dropout": "model.dropout"}
    names |= {"lr": "trainer.lr", "batch": "trainer.batch_size", "epochs": "trainer.max_epochs"}
    rows = [row for row in csv.DictReader(RECIPES.read_text().splitlines()) if row["dataset"] != "wth"]
    assert len(rows) > 900
    for row in rows:
        table = "nonstationary_framework" if row["model"].startswith("ns_") else row["table"]
        request = Request(
            row["model"].removeprefix("ns_"), row["dataset"], row["features"], int(row["horizon"]), None, {}
        )
        settings, _ = paper(request, table=table)
        assert {k: settings[v] for k, v in names.items() if row[k]} == {
            k: float(row[k]) for k in names if row[k]
        }


def test_a_model_file_without_its_model_names_the_remedy(cli):
    cli("model.file=models/MyNet.py", fails="Add model=tslib")
