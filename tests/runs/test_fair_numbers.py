"""Tables say what was run, and each figure measures what its name says."""

import io
import sys

import numpy as np
import pandas as pd
import pytest
from editing import OWN, cells, edit, write_own_model
from forked import run_command
from running import FILE, SMALL, TINY, folders, frame, result, results


@pytest.mark.parametrize("features", ["MS", "S"])
@pytest.mark.parametrize("order", [["small", "load", "temp"], ["temp", "small", "load"]])
def test_known_inputs_share_a_table_and_are_named_but_not_ranked_against_none(cli, order, features):
    frame()[order].to_csv("data.csv")
    task = f"{FILE} dataset.target=load features={features}"
    cli(f"-m {task} model=naive,ridge")
    cli(f"{task} model=lstm model.d_model=4 dataset.known=temp")
    found = cells(cli)
    assert len({cell["table"] for cell in found}) == 1
    assert {cell["row"]: cell["mse_rank"] for cell in found} == {
        "naive": 2,
        "ridge": 1,
        "lstm model.d_model=4 (known: temp)": None,
    }
    assert "same known inputs" in cli("report").out
    assert "Weights over 2 runs" in cli(f"{task} model=ensemble").err


def test_a_row_names_its_holidays(cli):
    cli(f"-m {SMALL} model=naive,ridge dataset.holidays=DE")
    assert [cell["row"] for cell in cells(cli)] == [
        f"{m} (known: holidays of DE)" for m in ("naive", "ridge")
    ]


@pytest.fixture
def ili(cli, tmp_path):
    weeks = pd.date_range("2002-01-01", periods=966, freq="7D", name="date")
    pd.DataFrame(np.random.default_rng(0).normal(size=(966, 7)), weeks).to_csv("national_illness.csv")
    return "dataset=ili data_dir=."


def test_a_table_names_a_changed_split(cli, ili):
    assert "split at" not in cli(f"{ili} model=naive").out
    assert "split at rows 500/700/900" in cli(f"{ili} model=naive dataset.borders=[500,700,900]").out
    assert "split at rows 300/450/600" in cli(f"{SMALL} dataset.split=2:1:1").out


def test_compact_beside_a_published_value_says_what_it_adds(cli, ili):
    cli(f"{ili} trainer.max_steps=1")
    assert "seasonal profile" not in cli("report published=auto").out
    cli(f"{ili} trainer.max_steps=1 recipe=compact")
    assert "adds a seasonal profile" in cli("report published=auto format=markdown").out


def test_an_ablations_default_row_names_its_value(cli):
    cli(f"-m {SMALL} model=itransformer {TINY} attention=full,fourier trainer.max_epochs=0")
    assert {cell["row"] for cell in cells(cli)} == {
        f"itransformer attention={a}" for a in ("full", "fourier")
    }


def test_scores_are_computed_in_float32_whatever_trained(cli):
    frame().assign(load=np.arange(500.0)).to_csv("data.csv")
    cli(f"-m {FILE} trainer.precision=fp32,bf16 trainer.max_epochs=0")
    first, second = results()
    assert (first["val"], first["test"]) == (second["val"], second["test"])
    cli(f"{FILE} trainer.precision=bf16 output_dir=trained")
    assert result("trained")["history"][-1]["val_mse"] == pytest.approx(
        result("trained")["val"]["mse"], rel=1e-6
    )


def test_a_column_absent_in_validation_leaves_coverage_true_and_says_why_it_has_no_bounds(cli):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 2)), frame(3000).index, ["a", "b"])
    noise.iloc[2100:2400, 1] = np.nan
    noise.to_csv("data.csv")
    cli(f"{FILE} model=ridge")
    assert result()["test"]["intervals"]["90"]["coverage"] == pytest.approx(0.9, abs=0.04)
    ran = cli(f"predict run={folders()[0]}")
    assert pd.read_csv(io.StringIO(ran.out))["a_lo90"].notna().all()
    assert "Bounds of 'b' are blank: validation held no value" in ran.err


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_peak_memory_includes_the_test_pass(cli):
    write_own_model()
    hungry = (
        "if len(batch.origin) == 113 and not self.training:\n            b'x' * 2**30\n        self.steps +="
    )
    edit("mine/own.py", "self.steps +=", hungry)  # only the test split has 113 windows
    assert "Traceback" not in run_command(OWN).stderr
    assert result()["cost"]["peak_memory_mb"] > 1024
