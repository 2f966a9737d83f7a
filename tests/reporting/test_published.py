import pytest
from reporting.made_runs import data, result, runs_of

from tsbench.reporting.grid import arrange
from tsbench.reporting.published import CITATIONS, Published, framework_scores, published_scores
from tsbench.reporting.references import OFFICIAL, published_beside


def beside(table, *made, split="test", pivot="horizon"):
    [block] = arrange(runs_of(*made), split, pivot)
    references = published_beside(block, table).references
    return {each.label: [cell.get("mse") for cell in each.values] for each in references}


def test_every_figure_is_kept_and_every_table_is_credited():
    scores = published_scores()
    assert len(set(scores)) == 1050
    assert {score.table for score in scores} == set(CITATIONS)
    assert Published("itransformer2024", "itransformer", "ettm1", "M", 96, 720, 0.491, 0.459) in scores
    informer = [s for s in scores if (s.table, s.dataset, s.features) == ("informer2021", "etth1", "M")]
    assert [score.lookback for score in informer] == [48, 96, 168, 168, 336]
    assert {score.lookback for score in scores if score.model == "repeat"} == {None}


def test_the_framework_tables_percentages_follow_from_its_errors():
    scores = framework_scores()
    assert len(scores) == 24
    for score in scores:
        assert score.mse_reduction_pct == pytest.approx(
            100 - 100 * score.framework_mse / score.base_mse, abs=0.2
        )


def test_official_borders_follow_the_papers_rules():
    for dataset, (_, (train, validation, end)) in OFFICIAL.items():
        if dataset.startswith("ett"):
            month = 30 * 24 * (4 if dataset[3] == "m" else 1)
            assert (train, validation, end) == (12 * month, 16 * month, 20 * month)
        else:
            assert (train, end - validation) == (end * 7 // 10, end * 2 // 10)


def test_auto_takes_the_table_with_our_lookback():
    assert beside("auto", result("dlinear")) == {"dlinear (published: itransformer2024)": [0.386]}
    assert beside("auto", result("dlinear", lookback=336)) == {"dlinear (published: dlinear2023)": [0.375]}
    assert beside("auto", result("naive")) == {"repeat (published: dlinear2023)": [1.295]}


def test_auto_avoids_a_reprint_with_swapped_columns():
    ours = result("fedformer", dataset="etth2", data=data(label="etth2"))
    assert beside("auto", ours) == {"fedformer (published: fedformer2022)": [0.346]}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"lookback": 48}, "lookback 96"),
        ({"data": data(borders=[100, 200, 300])}, "other split"),
        ({"data": data(columns=["OT", "HULL"], targets=["OT", "HULL"])}, "other columns"),
    ],
)
def test_another_protocol_is_labelled(change, said):
    assert f"dlinear (published: itransformer2024; {said})" in beside("itransformer2024", result(**change))


def test_a_pivot_on_lookback_puts_the_value_in_its_own_column():
    found = beside("dlinear2023", result(), result(lookback=336), pivot="lookback")
    assert [cells for label, cells in found.items() if label.startswith("dlinear")] == [[None, 0.375]]


def test_nothing_stands_beside_other_data_other_features_or_validation():
    assert beside("auto", result(dataset="file")) == {}
    assert beside("auto", result(features="MS")) == {}
    assert beside("auto", result(), split="val") == {}
