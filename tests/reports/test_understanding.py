"""The sections that say why: classes, queries, learning curves, steps, encoders and members."""

import numpy as np
import pytest

from tests.reports.reading import of_kind, sections, texts
from tests.reports.records import add_cell, add_method, add_run, dataset, family, layout, record, with_layouts
from xmsearch.core.space import Choice
from xmsearch.fitting.outcome import Outcome
from xmsearch.reports.document import Figure, Table
from xmsearch.reports.results import Results
from xmsearch.study.record import Trial


def by_query(labels, first, **methods):
    study = record(dataset(sides="x"))
    for name, values in methods.items():
        add_method(study, name, [[values]], deterministic=True)
        study.outcomes[study.runs[-1].fit].detail["x"]["first"] = first
    data = layout(len(labels), labels=np.array(labels), classes=("cat", "dog", "emu"), queries=("x",))
    return [texts(table) for table in of_kind(sections(with_layouts(study, wiki=data))["Classes and queries"], Table)]


def test_scores_by_class_confusions_and_the_queries_that_differ_most():
    a, b = [0.9, 0.7, 0.2, 0.4, 0.6, np.nan], [0.1, 0.7, 0.5, 0.3, 0.6, np.nan]
    classes, confusions, _, differences = by_query([0, 0, 1, 1, 2, 2], [1, 4, 0, 1, 5, 0], a=a, b=b)
    assert classes == [["dog", "2", "0.300", "0.400"], ["emu", "1", "0.600", "0.600"], ["cat", "2", "0.800", "0.400"]]
    assert confusions == [
        ["dog", "cat", "2 of 2", "image_to_text", "100%"],
        ["cat", "emu", "1 of 2", "image_to_text", "50%"],
    ]
    assert [row[1:] for row in differences] == [
        ["0", "cat", "0.900", "0.100"],
        ["3", "dog", "0.400", "0.300"],
        ["2", "dog", "0.200", "0.500"],
    ]


def test_a_query_of_several_classes_counts_under_each():
    labels = np.array([[1, 1, 0], [0, 1, 0], [0, 0, 1]], bool)
    classes, confusions = by_query(labels, [2, 0, 2], a=[0.2, 0.6, 0.9])
    assert classes == [["cat", "1", "0.200"], ["dog", "2", "0.400"], ["emu", "1", "0.900"]]
    assert [row[:3] for row in confusions] == [["cat", "emu", "1 of 1"], ["dog", "emu", "1 of 2"]]


def test_a_learning_curve_is_one_figure_and_only_its_largest_size_is_illustrated():
    study = record(*(dataset(f"d/{size}", curve="d", train_size=size) for size in (200, 50)))
    add_method(study, "a", [0.6, 0.7, 0.8], dataset="d/200")
    add_method(study, "a", [0.2, "no", 0.4], dataset="d/50")
    found = sections(study)
    figure, table = found["Learning curves"].blocks
    (line,) = figure.panels[0].lines
    assert [*line.x, *line.y, *line.crosses[0]] == pytest.approx([50, 200, 0.3, 0.7, 50, 0.3])
    assert texts(table) == [["a", "0.300 ± 0.141 (1 failed)", "0.700 ± 0.100"]]
    assert [each.name for each in of_kind(found["Precision–recall and CMC"], Figure)] == ["retrieval-d/200"]


def test_a_familys_sizes_are_not_averaged_together():
    infos = []
    for size in (50, 200):
        for info in family(train_size=size):
            info.curve, info.name = info.name, f"{info.name}/{size}"
            infos.append(info)
    study = record(*infos)
    for info in infos:
        add_method(study, "a", [info.train_size / 1000] * 3, dataset=info.name)
    (figure,) = of_kind(sections(study)["Learning curves"], Figure)
    assert figure.panels[0].lines[0].y == pytest.approx([0.05, 0.2])
    assert {"digits/50", "digits/200"} < set(Results([study]).summary.dataset)


def test_the_validation_curve_rings_the_step_that_was_kept():
    study = record(dataset())
    add_method(study, "net", [0.5] * 3)
    for run in study.runs:
        run.curve, run.step = {"steps": [1, 2, 4], "values": [0.2, 0.6, 0.5]}, 2
    found = sections(study)
    (panel,) = found["Validation by step"].blocks[0].panels
    assert [(line.x, line.y, line.ring) for line in panel.lines] == [([1, 2, 4], [0.2, 0.6, 0.5], (2, 0.6))]
    assert texts(found["Chosen settings"].blocks[0])[0][1:3] == ["steps of training", "2"]


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("map", [["big", "2", "1 of 1", "0.700", "0.600", "+0.000"], ["hog", "1", "0 of 1", "–", "0.200", "−0.400"]]),
        (
            "foscttm",
            [["hog", "1", "0 of 1", "–", "0.200", "+0.000"], ["big", "2", "1 of 1", "0.500", "0.400", "+0.200"]],
        ),
    ],
)
def test_encoders_are_compared_on_the_fold_that_pruned_trials_ran_too(metric, expected):
    study, name = record(dataset(), metrics=(metric,)), "preprocess.y.encoder"
    add_cell(study, "a", spaces={"fixed": {name: Choice(["big", "hog"])}})
    trials = [("big", "complete", 0.7, 0.6), ("big", "complete", 0.5, 0.4), ("hog", "pruned", 0.2, 0.2)]
    for number, (encoder, state, value, first_fold) in enumerate(trials):
        study.outcomes[f"fold{number}"] = Outcome(scores={"average": {metric: first_fold}})
        study.trials.append(Trial("wiki", "a", "fixed", number, state, value, {name: encoder}, [f"fold{number}"]))
    add_run(study, "a", 0, 0.5)
    rows = texts(sections(study)["Encoders"].blocks[0])
    assert rows[0][:2] == ["a", "text"]
    assert [row[2:] for row in rows] == expected


def test_an_encoder_with_no_share_in_its_view_was_not_chosen():
    study, name = record(dataset()), "preprocess.y.encoder"
    add_cell(study, "auto", spaces={"fixed": {name: Choice(["big", "hog"])}})
    for number, (encoder, value) in enumerate([("big", 0.7), ("hog", 0.2)], 1):
        study.outcomes[encoder] = Outcome(scores={"average": {"map": value}})
        study.trials.append(Trial("wiki", "auto", "fixed", number, "complete", value, {name: encoder}, [encoder]))
    add_run(study, "auto", 0, 0.5)
    member = {"use": "logistic", "value": 0.4, "weight": 1}
    study.runs[0].members = [
        member | {"params": {name: "big"}, "shares": [0.5, 1.0]},
        member | {"params": {name: "hog"}, "shares": [0.5, 0.0]},
    ]
    rows = texts(sections(study)["Encoders"].blocks[0])
    assert [(row[2], row[4]) for row in rows] == [("big", "1 of 1"), ("hog", "0 of 1")]


def test_autos_members_and_their_weights():
    study = record(dataset(repeats=2, fixed=False))
    add_method(study, "auto", [0.5, 0.6])
    cca, net = {"use": "cca", "params": {"ridge": 0.1}, "value": 0.4}, {"use": "net", "params": {}, "value": 0.5}
    study.runs[0].members = [cca | {"weight": 1}, net | {"weight": 3}]
    study.runs[1].members = [net | {"weight": 2}]
    weights, by_split, *_ = of_kind(sections(study)["Chosen settings"], Table)
    assert texts(weights) == [["net", "2 of 2", "0.500", "0.88"], ["cca", "1 of 2", "0.400", "0.12"]]
    assert texts(by_split)[0] == ["draw0", "cca", "0.25", "0.400", "ridge=0.1"]


def test_a_mixtures_members_have_their_shares_in_each_view():
    study = record(dataset(repeats=1))
    add_method(study, "auto", [0.5])
    study.runs[0].members = [{"use": "logistic", "params": {}, "value": 0.4, "weight": 1, "shares": [0.25, 0.75]}]
    _, by_split, *_ = of_kind(sections(study)["Chosen settings"], Table)
    assert texts(by_split)[0][2] == "1.00 (image 0.25, text 0.75)"
