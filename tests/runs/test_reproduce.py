import csv
from pathlib import Path

import pytest
from running import folders, results

from tsbench.reporting.reproduction import SOURCES, claims_of
from tsbench.runner.estimate import extrapolate


def rows(ran):
    return list(csv.DictReader(ran.out.splitlines()))


@pytest.mark.parametrize("table", SOURCES)
def test_every_cell_of_every_table_resolves(cli, table):
    narrowed = (
        "dataset=weather"
        if any(c.overrides["dataset"] == "weather" for c in claims_of(table, "M"))
        else "dataset=etth1"
    )
    shown = cli(f"reproduce table={table} {narrowed} seeds=1 --cfg job").out
    assert ("name: paper" in shown) == (table not in ("timesnet2023", "tqnet2025"))


def test_a_dry_run_shows_the_plan_and_touches_nothing(cli):
    ran = cli("reproduce table=dlinear2023 dataset=etth1,ili model=dlinear seeds=2 dry_run=true")
    assert [line.split()[-3:-1] for line in ran.out.splitlines() if "dlinear" in line] == [["8", "8"]] * 2
    assert "Estimated time" in ran.out
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(("fixed", "each", "largest"), [(0.1, 0.04, 4), (0.001, 0.001, 32), (0.0, 3.0, 1)])
def test_a_steps_time_is_found_without_running_a_slow_batch(fixed, each, largest):
    sizes = []

    def seconds_of(size):
        sizes.append(size)
        return fixed + each * size

    assert extrapolate(seconds_of, 32) == pytest.approx(fixed + 32 * each)
    assert max(sizes) == largest


def test_the_papers_own_rule_gives_its_printed_values(cli, real_data):
    command = "reproduce table=dlinear2023 dataset=etth1 model=repeat,nlinear seeds=1 format=csv "
    command += real_data("ETTh1.csv")
    table = rows(cli(command))
    assert [row["MSE verdict"] for row in table] == ["published only"] * 4 + ["matches"] * 4
    assert [row["MSE their rule"] for row in table[4:]] == [row["MSE published"] for row in table[4:]]
    assert [row["MSE ours"] for row in table[4:]] == ["1.294", "1.325", "1.330", "1.335"]
    again = cli(command)
    assert (rows(again), len(folders())) == (table, 4)
    assert "4 of 4 already finished" in again.err


def test_seeds_are_averaged_and_a_departure_is_said(cli, real_data):
    ran = cli(
        "reproduce table=dlinear2023 dataset=ili model=dlinear horizon=24 seeds=1,4 trainer.max_epochs=1 "
        f"{real_data('national_illness.csv')}"
    )
    first, second = results()
    assert [(r["seed"], r["lookback"]) for r in (first, second)] == [(1, 104), (4, 104)]
    mean = (first["test"]["mse"] + second["test"]["mse"]) / 2
    assert f"{mean:.3f}±" in ran.out
    assert f"{100 * (mean / 2.215 - 1):+.1f}%" in ran.out
    assert "Not the official settings: trainer.max_epochs=1" in ran.out


def test_the_framework_table_runs_each_model_without_and_with_the_factors(cli, real_data):
    sizes = "model.d_model=8 model.d_ff=8 trainer.max_steps=1"
    table = rows(
        cli(
            "reproduce table=nonstationary_framework dataset=ili model=informer seeds=1 format=csv "
            f"{sizes} {real_data('national_illness.csv')}"
        )
    )
    for row, framed in zip(table, (False, True), strict=True):
        mses = [r["test"]["mse"] for r in results() if r["settings"]["attention.destationary"] == framed]
        assert (len(mses), row["MSE ours"]) == (4, f"{sum(mses) / 4:.3f}")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("table=autoformer", "Did you mean 'autoformer2021'"),
        ("table=autoformer2021 dataset=etth1", "no dataset etth1"),
        ("table=autoformer2021 dataset=ili horizon=96", "no horizon 96"),
        ("table=autoformer2021 seed=1", "sets seed itself"),
    ],
)
def test_mistakes(cli, line, message):
    cli(f"reproduce {line}", fails=message)


def test_the_terminal_table_names_each_horizon(cli):
    ran = cli("reproduce table=dlinear2023 dataset=etth1 model=nlinear")
    lines = [line.split() for line in ran.out.splitlines() if line.startswith("etth1")]
    assert [line[2] for line in lines] == ["96", "192", "336", "720"]


def test_the_format_follows_the_files_name_unless_it_is_given(cli):
    command = "reproduce table=dlinear2023 dataset=etth1 model=nlinear out=table.tex"
    cli(command)
    assert r"\begin{tabular}" in Path("table.tex").read_text()
    cli(f"{command} format=csv")
    assert Path("table.tex").read_text().startswith("dataset,model,horizon")
