"""What only real workers can show."""

import pytest
from pandas.testing import assert_frame_equal

from tests.toy import REDRAWN, TOY, drive, write_study

pytestmark = pytest.mark.usefixtures("ray_session")


def test_this_process_and_one_and_two_workers_agree(tmp_path):
    methods = {"toy": {"use": TOY}, "stepper": {"use": "toy_method.py:Stepper"}, "auto": {"trials": 6}}
    study = write_study(tmp_path, datasets={"d": REDRAWN}, methods=methods, repeats=2, search={"trials": 12})
    here, *others = (drive(study, f"out{workers}", workers=workers)[0] for workers in (0, 1, 2))
    for other in others:
        assert_frame_equal(here.trials, other.trials, check_exact=True)
        assert_frame_equal(here.results, other.results, check_exact=True)
    assert set(here.trials["state"]) == {"complete", "pruned"}
    assert here.trials["split"].nunique() == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raise", "ValueError: a planted fault"),
        ("nan", "NaN"),
        ("abort", "SIGABRT"),
        ("sleep", "time limit"),
        ("native", "time limit"),
    ],
)
def test_a_faulty_fit_fails_alone(tmp_path, fault, cause):
    def study(faults):
        methods = {"toy": {"use": TOY, "search": {"kind": list("abcdefghijkl")}, "sweep": {"fault": faults}}}
        return write_study(tmp_path, repeats=1, time_limit=1.5, search={"folds": 1, "sampler": "grid"}, methods=methods)

    harmless = [f"none {number}" for number in range(40)]
    results, _ = drive(study([*harmless[:25], fault, *harmless[25:]]), workers=2)
    [failure] = results.failures.to_dict("records")
    assert failure["count"] == 1 and cause in failure["cause"]
    points = results.stability.query("direction == 'average' and metric == 'map'").set_index("setting")
    assert points.loc[fault, ["n", "failed"]].tolist() == [0, 1]
    assert (points.drop(fault)["n"] == 1).all() and points.drop(fault)["mean"].nunique() == 1
