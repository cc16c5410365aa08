import numpy as np
import pytest

from tests.reports.reading import of_kind, sections, texts
from tests.reports.records import SPACE, add_cell, add_method, add_run, dataset, family, full, record
from xmsearch.core.space import Choice
from xmsearch.reports.document import STYLES, Alert, Figure, Table
from xmsearch.reports.report import report
from xmsearch.reports.results import Results
from xmsearch.reports.sections.convergence import largest_rise
from xmsearch.study.record import Published


def test_the_answer_comes_first_and_the_sections_in_order():
    found = sections(full())
    assert list(found) == [
        "Test scores", "Chosen settings", "Stability", "Convergence", "Search history", "Parameter importance",
        "Precision–recall and CMC", "Time against quality", "Provenance",
    ]  # fmt: skip
    answer, table, *_ = found["Test scores"].blocks
    assert answer.startswith("wiki: rlpls scores highest")
    assert answer.endswith("That is significantly above gcdl1.")
    assert [(row[3].bold, row[3].mark) for row in table.cells] == [(False, "†"), (True, ""), (False, "")]


def test_validation_scores_are_named_so_and_keep_to_their_sections():
    for title, section in sections(full()).items():
        for figure in of_kind(section, Figure):
            wanted = {"Search history": "best validation", "Convergence": "objective"}.get(title, "test")
            assert all(panel.y_label.startswith(wanted) for panel in figure.panels)
        if title in ("Search history", "Parameter importance"):
            assert all("validation" in table.caption and "test" not in str(table) for table in of_kind(section, Table))


def test_deterministic_failed_and_unfinished_cells_and_caveats_show_in_the_table():
    study = record(dataset(notes=["Methods that need pairs get a subset."]), state="stopped")
    add_method(study, "cca", [0.25], deterministic=True, cell={"notes": ["A reconstruction."]})
    add_method(study, "flaky", [0.2, "singular", 0.4])
    add_method(study, "slow", [0.2])
    found = sections(study)
    table = of_kind(found["Test scores"], Table)[0]
    assert [[row[0], *row[3:]] for row in texts(table)] == [
        ["ccaa", "0.250", "1 (det.)", "0"],
        ["flaky", "0.300 ± 0.141", "2", "1"],
        ["slow", "0.200", "1 (2 to come)", "0"],
        ["(chance)", "0.100", "", ""],
    ]
    assert {"a: A reconstruction.", "Methods that need pairs get a subset."} < set(table.notes)
    stopped, failed = of_kind(found["Test scores"], Alert)
    assert "stopped before its end" in stopped.text
    assert failed.text.startswith("1 final run failed")
    assert texts(found["Failures"].blocks[0]) == [["wiki", "flaky", "final", "1", "singular"]]


def test_one_direction_has_no_average_beside_it():
    table = of_kind(sections(full(infos=[dataset(sides="y")], n_trials=0))["Test scores"], Table)[0]
    assert [column.title for column in table.columns] == ["method", "text_to_image", "text_to_image", "n", "failed"]


def test_a_family_shows_its_own_rows_and_folds_its_pairs():
    blocks = sections(full(infos=family(fixed=False), n_trials=0))["Test scores"].blocks
    shown = [column.title for table in blocks if isinstance(table, Table) for column in table.columns[1:-2]]
    assert shown == ["average", "average", "a_to_any", "b_to_any", "c_to_any", "any_to_a", "any_to_b", "any_to_c"]
    (pairs,) = (block for block in blocks if getattr(block, "title", "") == "digits: each pair of views")
    assert pairs.folded
    assert len(pairs.blocks) == 3


@pytest.mark.parametrize(("digest", "mark"), [("t" * 32, "†"), ("other", "")])
def test_studies_share_a_table_but_are_tested_together_only_on_the_same_rows(digest, mark):
    one, two = record(dataset(), name="one"), record(dataset(test_digest=digest), name="two", metrics=("map", "rank1"))
    add_method(one, "a", [0.1, 0.11, 0.12])
    add_method(two, "a", [0.9, 0.91, 0.92])
    table = of_kind(sections(one, two)["Test scores"], Table)[0]
    assert [[row[0], *row[3:5]] for row in texts(table)[:2]] == [
        ["a (one)", f"0.110 ± 0.010{mark}", "–"],
        ["a (two)", "0.910 ± 0.010", "0.910 ± 0.010"],
    ]
    assert any("different test rows" in note for note in table.notes) == (not mark)


def test_one_name_for_different_views_makes_two_tables():
    one, two = record(dataset(), name="one"), record(dataset(views=("cnn", "words")), name="two")
    add_method(one, "a", [0.1])
    add_method(two, "a", [0.9])
    assert [table.caption.split(":")[0] for table in Results([one, two]).table()] == ["wiki in one", "wiki in two"]


def published_table(ours, theirs):
    scores = {"rlpls": {"average": 0.277}, "cca": {"average": 0.2}, "absent": {"average": 0.1234}}
    study = record(dataset(repeats=1, features=ours), published=[Published("Table 1", "wiki", theirs, "map", scores)])
    add_method(study, "rlpls", [0.27], cell={"as_published": True})
    add_method(study, "tuned", [0.3], cell={"use": "rlpls"})
    add_method(study, "ablation", [0.1], cell={"use": "rlpls", "params": {"binary": True}})
    add_method(study, "cca", [0.25])
    return sections(study)["Published results"].blocks[0]


def test_published_numbers_stand_beside_ours_with_our_additions_apart():
    table = published_table("sift", "sift")
    assert table.groups == [("", 3), ("ours, as published", 2), ("with our additions", 3)]
    assert texts(table) == [
        ["rlpls", "average", "0.277", "0.270", "−0.007", "tuned", "0.300", "+0.023"],
        ["cca", "average", "0.200", "–", "–", "cca", "0.250", "+0.050"],
        ["absent", "average", "0.1234", "–", "–", "", "–", "–"],
    ]


def test_an_entry_of_another_name_can_be_the_published_one():
    published = Published("Table 1", "wiki", "f", "map", {"rlpls": {"average": 0.277}})
    study = record(dataset(features="f"), published=[published])
    add_method(study, "rlpls", [0.3] * 3, deterministic=True)
    add_method(study, "rlpls-published", [0.27], cell={"use": "rlpls", "as_published": True}, deterministic=True)
    (row,) = texts(sections(study)["Published results"].blocks[0])
    assert row[3:] == ["rlpls-published", "0.270", "−0.007", "rlpls", "0.300 ± 0.000", "+0.023"]


@pytest.mark.parametrize(("ours", "theirs"), [("sift", "cnn"), ("", "sift"), ("sift", ""), ("", "")])
def test_other_or_unknown_features_are_never_comparable(ours, theirs):
    table = published_table(ours, theirs)
    assert texts(table)[0] == ["rlpls", "average", "0.277", "0.270", "tuned", "0.300"]
    assert table.columns[2].title == "published, not comparable"


def test_a_familys_published_table_may_name_pairs_too():
    scores = {"m": {"average": 0.5, "c_to_a": 0.5}}
    study = record(*family(repeats=1, features="f"), published=[Published("Table IV", "digits", "f", "map", scores)])
    for info, values in zip(family(), [(0.1, 0.2), (0.3, 0.9), (0.4, 0.5)], strict=True):
        add_method(study, "m", [values], dataset=info.name, cell={"as_published": True})
    assert [row[3] for row in texts(sections(study)["Published results"].blocks[0])] == ["0.400", "0.900"]


def test_the_claims_table():
    study = record(dataset())
    add_cell(study, "gcdl")
    for repeat, trace in enumerate([[4, 3, 2, 1], [4, 2, 2.5], [4, 4]]):
        fields = {"params": {"max_iter": 4}, "traces": {"objective": trace}, "seconds": {"fit": 1.0}}
        add_run(study, "gcdl", repeat, 0.5 + 0.1 * repeat, **fields)
    add_method(study, "cdl", [0.3] * 3, seconds={"fit": 4.0})
    assert texts(sections(study)["Convergence"].blocks[0]) == [
        ["gcdl", "2 of 3", "25%", "3 (2 to 4)", "1 of 3", "1.00 s", "0.25×", "0.1000", "0.500 to 0.700"]
    ]


def test_swept_fits_that_never_rose_are_counted_apart():
    study = record(dataset(repeats=1))
    add_cell(study, "gcdl", sweeps={"gamma": [0.1, 1, 10]})
    add_run(study, "gcdl", 0, 0.5, traces={"objective": [2, 1]})
    for gamma, trace in ((0.1, [2, 1]), (1, [2, 3]), (10, [2, 1, 4])):
        add_run(study, "gcdl", 0, 0.5, point=("gamma", gamma), traces={"objective": trace})
    add_run(study, "gcdl", 0, 0.5, point=("hubness", 0.5), traces={"objective": [2, 1]})
    assert texts(sections(study)["Convergence"].blocks[0])[0][:3] == ["gcdl", "1 of 1", "1 of 3"]


def test_a_rise_is_a_rise_below_zero_too_and_nan_is_no_fall():
    assert largest_rise([-2, -1]) == 0.5
    assert largest_rise([2, np.nan, 1]) == np.inf


def test_search_history_ignores_the_partial_scores_of_pruned_trials():
    study = full(["a"])
    study.trials[5].state, study.trials[5].value = "pruned", 0.99
    (figure,) = of_kind(sections(study)["Search history"], Figure)
    values = [0 if trial.state == "pruned" else trial.value for trial in study.trials]
    assert figure.panels[0].lines[0].y == np.maximum.accumulate(values).tolist()


def test_search_history_falls_where_lower_is_better():
    study = full(["a"], metrics=("foscttm",))
    (figure,) = of_kind(sections(study)["Search history"], Figure)
    assert figure.panels[0].lines[0].y == np.minimum.accumulate([trial.value for trial in study.trials]).tolist()


def test_the_importance_of_a_choice_among_lists():
    study = full(["a"], sweeps=False)
    study.manifest.cells[0].spaces = {"fixed": {"gamma": SPACE["gamma"], "hidden": Choice([[64], [64, 32]])}}
    for trial in study.trials:
        trial.params["hidden"] = [64, 32] if trial.number % 2 else [64]
    assert [row[1] for row in texts(sections(study)["Parameter importance"].blocks[0])] == ["gamma", "hidden"]


def test_many_methods_make_no_more_figures_and_no_two_lines_look_alike():
    figures = of_kind(report(Results([full([f"m{n}" for n in range(30)], sweeps=False, n_trials=2)])), Figure)
    assert len(figures) == 4
    for panel in (panel for figure in figures for panel in figure.panels):
        styles = [line.style for line in panel.lines if not line.faint]
        assert len(set(styles)) == len(styles) <= STYLES
