import math

import pytest

from tests.reports.records import add_method, add_sweep, dataset, family, full, record
from xmsearch.cli.display import print_results
from xmsearch.reports.results import Results
from xmsearch.reports.sections import stability
from xmsearch.reports.stable_range import Point, Sweep

DECADES = [1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0]


def sweep(means, settings=DECADES, **options):
    return Sweep([Point(*point) for point in zip(settings, means, strict=True)], 0.05, **options)


def section(settings, means, *, parameter="gamma", base=None):
    study = record(dataset())
    add_method(study, "a", [0.5] * 3, params=base)
    add_sweep(study, "a", parameter, settings, means)
    return list(stability.blocks(Results([study]).leaderboards[0]))


@pytest.mark.parametrize(
    ("means", "extent", "decades", "edges", "verdict"),
    [
        ([0.5, 0.77, 0.8, 0.76, 0.75, 0.1], "1e-4 to 0.01", 2, [], "wide range. Falls by 88%, to 0.100, at 1."),
        ([0.8, 0.79, 0.5, 0.4, 0.3, 0.2], "1e-5 to 1e-4", 1, ["lower"], "moderate range. Runs into the lower edge"),
        ([0.8, 0.2, 0.2, 0.78, 0.78, 0.78], "0.01 to 1", 2, ["upper"], "wide range. Runs into the upper edge"),
        ([0.2, 0.2, 0.8, 0.2, 0.2, 0.2], "0.001", 0, [], "Sensitive: only 0.001"),
        ([0.8, 0.79, 0.8, 0.8, 0.8, 0.8], "1e-5 to 1", 5, ["lower", "upper"], "whole sweep. Runs into both edges"),
        ([0.8] * 6, "1e-5 to 1", 5, ["lower", "upper"], "No effect"),
    ],
)
def test_the_widest_run_within_the_tolerance(means, extent, decades, edges, verdict):
    for found in (sweep(means), sweep(means[::-1], DECADES[::-1])):
        assert (found.extent(), found.decades, found.edges) == (extent, pytest.approx(decades), edges)
        assert verdict in found.verdict()


def test_width_is_in_decades_not_in_points():
    assert sweep([0.8, 0.8, 0.1, 0.8, 0.8, 0.8], [1e-3, 1, 2, 3, 4, 5]).extent() == "0.001 to 1"


def test_zero_is_a_setting_but_neither_a_decade_nor_an_edge():
    found = sweep([0.8, 0.8, 0.8, 0.1], [0, 0.01, 0.1, 1])
    assert (found.extent(), found.decades, found.edges) == ("0 to 0.1", pytest.approx(1), [])


def test_a_flat_curve_at_chance_is_not_called_stable():
    assert sweep([0.1, 0.101, 0.1, 0.1, 0.102, 0.1], chance=0.1).verdict() == "No better than chance at any setting."


def test_a_setting_with_one_failed_run_breaks_the_range_and_cannot_be_best():
    found = Sweep([Point(each, 0.99, failed=True) if each == 1e-3 else Point(each, 0.8) for each in DECADES], 0.05)
    assert (found.extent(), found.best.mean) == ("0.01 to 1", 0.8)
    assert "Runs failed at 0.001." in found.verdict()


def test_an_unfinished_sweep_is_provisional():
    _, table = section(DECADES, [0.5, 0.5, 0.5, None, None, None])
    assert table.rows[0][-1].endswith("Provisional: 3 settings unfinished.")
    (table,) = section(DECADES, [None] * 6)
    assert table.rows[0][-1].startswith("Too few settings")


@pytest.mark.parametrize(
    ("settings", "log", "named"),
    [
        ([1e-3, 1e-2, 1e-1], True, None),
        ([16, 32, 64], True, None),
        ([10, 20, 30], False, None),
        ([0, 0.5, 1], False, None),
        ([-1, 0, 1], False, None),
        ([0, 1e-3, 1], False, ["0", "0.001", "1"]),
        (["rbf", None, True], False, ["rbf", "null", "true"]),
    ],
)
def test_the_axis_suits_the_settings(settings, log, named):
    (panel,) = section(settings, [0.5, 0.4, 0.5])[0].panels
    assert (panel.log_x, panel.categories) == (log, named)


def test_the_curve_has_its_band_chance_base_and_range():
    (panel,) = section(DECADES[:3], [0.5, 0.5, 0.2], base={"gamma": 1e-4})[0].panels
    (line,) = panel.lines
    assert [*line.y, *line.spread, panel.chance] == pytest.approx([0.5, 0.5, 0.2, 0.01, 0.01, 0.01, 0.1])
    assert (line.ring, line.span) == ((1e-4, 0.5), (1e-5, 1e-4))


def test_a_grid_is_a_heat_map():
    settings = [[a, b] for a in (1, 10) for b in ("x", "y", "z")]
    means = [0.5, 0.4, 0.3, 0.2, "failed", 0.49]
    table, figure = section(settings, means, parameter="a,b", base={"a": 10, "b": "x"})
    (heat_map,) = figure.panels
    assert (heat_map.x_names, heat_map.y_names) == (["1", "10"], ["x", "y", "z"])
    values = [value for row in heat_map.values for value in row]
    assert values == pytest.approx([0.5, 0.2, 0.4, math.nan, 0.3, 0.49], nan_ok=True)
    assert (heat_map.dotted, heat_map.ring) == ([(0, 0), (1, 2)], (1, 0))
    assert "Stable at 2 of 6 settings" in table.rows[0][-1]


@pytest.mark.parametrize("means", [[0.8, 0.2, 0.79, 0.2, 0.2, 0.2], [0.2, 0.2, 0.8, 0.2, 0.2, 0.2]])
def test_single_good_settings_are_no_range(means):
    _, table = section(DECADES, means)
    assert table.rows[0][-1].startswith("Sensitive")
    assert table.rows[0][-2] == "–"


def test_close_settings_read_differently():
    figure, table = section([0, 0.001, 0.99, 0.9995, 0.9999, 1], [0.1, 0.1, 0.1, 0.5, 0.5, 0.1])
    assert table.rows[0][4:6] == ["0.9995 to 0.9999", "< 0.1"]
    assert figure.panels[0].categories[-3:] == ["0.9995", "0.9999", "1"]
    assert sweep([0.5, 0.5], [2.0000001, 2.0000002]).extent() == "2.0000001 to 2.0000002"


@pytest.mark.parametrize(("base", "place"), [(10.0, 2), (55.0, 2.5)])
def test_the_base_is_ringed_among_whole_numbers(base, place):
    figure, _ = section([0, 1, 10, 100], [0.5] * 4, base={"gamma": base})
    assert figure.panels[0].lines[0].ring == (place, 0.5)
    settings = [[a, b] for a in (0, 1, 10, 100) for b in (1, 2)]
    _, grid = section(settings, [0.5] * 8, parameter="a,b", base={"a": base, "b": 2.0})
    assert grid.panels[0].ring == (place, 1)


@pytest.mark.parametrize(
    ("parameter", "base", "text", "ring"),
    [
        ("width", {"width": 2, "width_x": 8, "width_y": 8}, "8", (8, 0.5)),
        ("width", {"width": 2, "width_x": None, "width_y": None}, "2", (2, 0.5)),
        ("width", {"width": 2, "width_x": 8, "width_y": None}, "differs by view", None),
        ("n_atoms", {"n_atoms": 0.35}, "0.35 of the training set", None),
    ],
)
def test_the_base_is_what_the_final_runs_used(parameter, base, text, ring):
    figure, table = section([2, 8, 32], [0.5] * 3, parameter=parameter, base=base)
    assert (table.rows[0][2], figure.panels[0].lines[0].ring) == (text, ring)


def test_a_mean_that_lacks_failed_runs_is_crossed():
    study = record(dataset())
    add_method(study, "a", [0.5] * 3)
    add_sweep(study, "a", "gamma", [1, 2], [0.5, 0.4])
    study.outcomes[study.runs[-1].fit].failure = "error"
    figure, _ = stability.blocks(Results([study]).leaderboards[0])
    assert figure.panels[0].lines[0].crosses == [(2, pytest.approx(0.395))]
    assert "A cross marks" in figure.caption


def test_where_lower_is_better_the_range_is_around_the_lowest():
    found = sweep([2, 2.05, 2.08, 4, 8, 50], chance=50, sign=-1)
    assert found.extent() == "1e-5 to 0.001"
    assert "Worsens by 2400%, to 50.000, at 1." in found.verdict()
    assert sweep([49, 50, 51, 50, 50, 50], chance=50, sign=-1).verdict().startswith("No better than chance")


def test_the_terminal_ends_with_the_verdicts(capsys):
    print_results(Results([full(n_trials=0)]))
    last = capsys.readouterr().out.splitlines()[-1]
    assert last.startswith("rlpls   gamma      1e-5 to 0.001  Stable over a wide range.")


def test_a_family_has_one_figure_with_a_line_for_each_method():
    (board,) = Results([full(infos=family(fixed=False), n_trials=0)]).leaderboards
    figure, _ = stability.blocks(board)
    assert [[line.label for line in panel.lines] for panel in figure.panels] == [["gcdl1", "rlpls"]]
