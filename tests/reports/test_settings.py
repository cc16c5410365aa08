import pytest

from tests.reports.reading import of_kind, sections, texts
from tests.reports.records import add_cell, add_run, dataset, full, record
from xmsearch.core.space import Choice, Range
from xmsearch.reports.document import Alert, Table
from xmsearch.reports.sections.settings import edge
from xmsearch.study.record import Trial


def chosen(space, winners, defaults=None, **cell):
    study = record(dataset(repeats=len(winners), fixed=False))
    splits = [names[0] for names in study.manifest.datasets["wiki"].splits]
    add_cell(study, "a", spaces=dict.fromkeys(splits, space), **cell)
    for repeat, (split, params) in enumerate(zip(splits, winners, strict=True)):
        study.trials.append(Trial("wiki", "a", split, 0, "complete", 0.5, params, []))
        add_run(study, "a", repeat, 0.5, params=(defaults or {}) | params)
    return sections(study)["Chosen settings"]


def test_the_median_of_an_even_number_lies_between_the_middle_two():
    section = chosen({"k": Range(1, 100)}, [{"k": k} for k in (10, 20, 41, 80)])
    assert texts(section.blocks[0])[0][2] == "30.5 (10 to 80)"


def test_a_value_that_others_override_is_not_listed():
    defaults = {"n_components": 30, "width": 0.5, "width_x": None, "width_y": 2.0, "rank": None}
    space = dict.fromkeys(["n_components_x", "n_components_y"], Range(10, 100))
    section = chosen(space, [{"n_components_x": 77, "n_components_y": 50}], defaults)
    assert texts(of_kind(section, Table)[1]) == [["a", "width=0.5, width_y=2, rank=null"]]


@pytest.mark.parametrize(
    ("dimension", "value", "warned"),
    [
        (Range(2, 12), 12, False),  # all the features of a view
        (Range(2, 50), 50, False),
        (Range(2, 9), 9, False),  # one less than the classes
        (Range(1, 8), 1, False),
        (Range(2, 8), 8, True),
        (Range(2, 12), 2, True),
    ],
)
def test_a_count_that_can_go_no_further_is_not_at_an_edge(dimension, value, warned):
    section = chosen({"n_components": dimension}, [{"n_components": value}], widths=[12, 40])
    assert bool(of_kind(section, Alert)) == bool(texts(of_kind(section, Table)[0])[0][-1]) == warned


def test_a_choice_may_be_a_list():
    section = chosen({"hidden": Choice([[64], [64, 32]])}, [{"hidden": [64]}, *[{"hidden": [64, 32]}] * 2])
    assert texts(section.blocks[0])[0][2:4] == ["[64, 32] (2×) and [64] (1×)", "[64], [64, 32]"]


@pytest.mark.parametrize(
    ("value", "dimension", "side"),
    [
        (0.9, Range(1e-5, 1.0, log=True), "upper"),
        (0.01, Range(1e-5, 1.0, log=True), ""),
        (0.01, Range(1e-5, 1.0), "lower"),
        (0, Range(1e-5, 1.0, log=True), "lower"),
        (200, Range(5, 60), "upper"),
        (None, Range(5, 60), ""),
        (2, Range(1, 2), ""),
        (64, Choice([16, 64, 32]), "upper"),
        ("c", Choice(["a", "b", "c"]), ""),
    ],
)
def test_edges_of_a_search_range(value, dimension, side):
    assert edge(value, dimension) == side


def test_a_winner_at_an_edge_is_pointed_out():
    study = full(["a"])
    study.trials[0].params.update(gamma=0.95, n_atoms=50)
    (alert,) = of_kind(sections(study)["Chosen settings"], Alert)
    assert "for a's gamma (upper)." in alert.text
