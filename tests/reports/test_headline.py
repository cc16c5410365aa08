import re

import numpy as np
import pytest
from scipy import stats

from tests.reports.reading import of_kind, sections, texts
from tests.reports.records import add_method, dataset, record
from xmsearch.reports.document import Table
from xmsearch.reports.results import Results
from xmsearch.reports.sections.headline import sentences


def headline(info, metric="map", **methods):
    study = record(info, metrics=(metric,))
    for name, values in methods.items():
        add_method(study, name, values)
    (text,) = sentences(Results([study]).leaderboards[0])
    return text


def test_the_margin_over_the_runner_up_has_nadeau_and_bengios_interval():
    a, b = np.random.default_rng(0).normal([[0.6], [0.5]], 0.02, (2, 10))
    text = headline(dataset(repeats=10, fixed=False), worst=b - 0.2, a=a, b=b)
    found = re.search(r"runner-up, b, is (\S+) \(95% confidence interval (\S+) to (\S+)\)", text).groups()
    error = np.std(a - b, ddof=1) * np.sqrt(1 / 10 + 100 / 200)
    expected = [np.mean(a - b), *stats.t.interval(0.95, 9, np.mean(a - b), error)]
    assert list(map(float, found)) == pytest.approx(expected, abs=5e-4)
    assert text.endswith("significantly above every other method.")


@pytest.mark.parametrize("runs", [([0.7, 0.83, 0.9], [0.55, 0.45, 0.44]), ([0.8], [0.4])])
def test_a_wide_margin_on_few_repeats_is_too_few_to_tell(runs):
    text = headline(dataset(repeats=len(runs[0]), fixed=False), a=runs[0], b=runs[1])
    assert "too few repeats to tell" in text
    assert "not significant" not in text


def test_a_small_margin_on_many_repeats_is_not_significant():
    a, b = np.random.default_rng(0).normal(0.5, 0.02, (2, 10))
    assert headline(dataset(repeats=10, fixed=False), a=a, b=b).endswith("is not significant.")


def test_nobody_is_above_a_method_that_has_no_score():
    runs = np.array([0.1, 0.11, 0.12])
    text = headline(dataset(), a=runs + 0.8, b=runs, c=runs + 0.1, broken=["no"] * 3)
    assert text.endswith("That is significantly above c and b. broken has no score.")


def test_the_lowest_rank_wins():
    study = record(dataset(), metrics=("median_rank",))
    add_method(study, "far", [20, 21, 22])
    add_method(study, "near", [2, 3, 4])
    text, table, *_ = sections(study)["Test scores"].blocks
    assert text.startswith("wiki: near scores best (lowest), with a test median rank of 3.0 ± 1.0")
    assert "runner-up, far, is 18.0 (" in text
    assert [(row[3].text, row[3].bold, row[3].mark) for row in table.cells[:2]] == [
        ("21.0 ± 1.0", False, "†"),
        ("3.0 ± 1.0", True, ""),
    ]


@pytest.mark.parametrize("fields", [{"drawn": True}, {"splits": [["0"]]}], ids=["now", "format 1"])
def test_one_repeat_of_a_drawn_split_is_not_called_fixed(fields):
    study = record(dataset(repeats=1, **fields))
    add_method(study, "a", [0.5], deterministic=True)
    add_method(study, "b", [0.4], deterministic=True)
    found = sections(study)
    assert not any("fixed" in str(table) for section in found.values() for table in of_kind(section, Table))
    assert "too few repeats" in found["Test scores"].blocks[0]


def test_a_tiny_spread_keeps_the_columns_decimals():
    study = record(dataset())
    add_method(study, "a", [0.2382, 0.238201, 0.238202])
    assert texts(Results([study]).table()[0])[0][1] == "0.238 ± 0.000"
