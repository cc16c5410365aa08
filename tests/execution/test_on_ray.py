"""Users' methods on one embedded Ray of two workers and two logical GPUs."""

import os
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from pandas.testing import assert_frame_equal

from tests.execution.test_in_process import maps, outcomes
from tests.toy import REDRAWN, TOY, drive, wait_for, write_study
from tests.usercode.test_notebook import notebook
from xmsearch import load_model, load_results
from xmsearch.core import temporarily
from xmsearch.core.errors import InputError, XmsearchError
from xmsearch.execution.job import Job
from xmsearch.execution.output import TAIL_BYTES
from xmsearch.execution.session import connected
from xmsearch.execution.workers import Workers
from xmsearch.study.driver import Driver
from xmsearch.study.file import read_study
from xmsearch.study.ledger import writing
from xmsearch.study.models import export_models
from xmsearch.study.plan import make_plan
from xmsearch.usercode.code import find

pytestmark = pytest.mark.slow
ONCE = {"repeats": 1}
CELL = """
import numpy as np
from xmsearch import Matcher, Range

class Cell(Matcher):
    fits = []

    def __init__(self, ridge=1.0):
        self.ridge = ridge

    @classmethod
    def search_space(cls, data):
        return {"ridge": Range(0.01, 100.0, log=True)}

    def fit(self, X, Y, labels=None):
        assert not self.fits
        self.fits.append(1)
        X = X + np.random.normal(size=X.shape)
        self.map_ = np.linalg.solve(X.T @ X + self.ridge * np.eye(X.shape[1]), X.T @ Y)
        return self

    def embed(self, data, view):
        return data @ self.map_ if view == "x" else data
"""


@pytest.fixture(scope="module", autouse=True)
def _ray():
    with temporarily.environment({"CUDA_VISIBLE_DEVICES": "3,5"}), connected(None, 2, 0):
        yield


def test_the_numbers_are_those_of_this_process(tmp_path):
    methods = {"toy": {"use": TOY}, "sly": {"use": "toy_method.py:Sly"}, "ccca": {}, "gcdl1": {"trials": 2}}
    study = write_study(tmp_path, datasets={"d": REDRAWN}, search={"trials": 5, "folds": 2}, methods=methods)
    here, on_ray = (drive(study, f"out{workers}", workers)[0] for workers in (0, 2))
    assert_frame_equal(here.results, on_ray.results, check_exact=True)
    assert here.trials["value"].tolist() == on_ray.trials["value"].tolist()


def test_a_notebooks_class_runs_resumes_and_is_saved(tmp_path, monkeypatch):
    write_study(tmp_path)
    monkeypatch.chdir(tmp_path)

    def run(out, count):
        methods = {"cell": {"use": notebook(CELL)["Cell"], "trials": 3}}
        plan = make_plan(read_study({"repeats": 2, "datasets": {"d": REDRAWN}, "methods": methods}))
        seen = []
        with writing(tmp_path / out) as ledger, closing(Driver(plan, ledger)) as driver:
            driver.run(Workers(None, count), seen.append)
            export_models(ledger, ledger.record())
        return maps(load_results(tmp_path / out)), seen[-1].fitted

    on_ray, n_fits = run("ray", 2)
    assert run("here", 0) == (on_ray, n_fits) and run("ray", 2) == (on_ray, 0)
    assert load_model("ray/models/d/cell", trust_code=True).matcher.map_.shape == (7, 5)


def test_the_end_of_the_output_is_kept_and_the_rest_takes_no_room(study_of):
    loud = """
        for _ in range(300):
            os.write(1, 100_000 * b"x")
        while os.fstat(1).st_size > 2**21:
            time.sleep(0.01)
        subprocess.run(["echo", "from a child"])
        print("the last line", file=sys.stderr)
    """
    study = study_of(study=ONCE | {"time_limit": 60}, Loud=loud, Leaving="print('about to'); sys.exit('no licence')")
    loud, leaving = outcomes(drive(study, workers=2)[0])
    assert loud.output.endswith("xfrom a child\nthe last line\n") and len(loud.output) == TAIL_BYTES
    assert (leaving.failure, leaving.output) == ("error", "about to\n") and "no licence" in leaving.error


def test_a_breakpoint_fails_on_a_worker_and_stays_the_callers_own(study_of):
    [outcome] = outcomes(drive(study_of(study=ONCE, M="breakpoint()"), workers=2)[0])
    assert "use --workers 0" in outcome.error and "ray" not in os.environ.get("PYTHONBREAKPOINT", "")


def test_a_crash_keeps_its_output(study_of):
    [outcome] = outcomes(drive(study_of(study=ONCE, M="print('about to'); os.abort()"), workers=2)[0])
    assert outcome.failure == "crash" and "SIGABRT" in outcome.error and "about to" in outcome.output


def test_children_end_with_the_time_limit(study_of, tmp_path):
    starting = """
        print(subprocess.Popen(["sleep", "600"]).pid, file=open(HERE / "pids", "a"))
        os.system(f"sleep 600 & echo $! >> {HERE}/pids")
    """
    native = (
        "import ctypes; lock = ctypes.create_string_buffer(64)\n" + 2 * "ctypes.PyDLL(None).pthread_mutex_lock(lock)\n"
    )
    methods = {"Sleeping": "start(); time.sleep(600)", "Stuck": f"start()\n{native}", "Done": "start()"}
    study = study_of(f"def start():{starting}", ONCE | {"time_limit": 1}, **methods)
    assert [outcome.failure for outcome in outcomes(drive(study, workers=2)[0])] == ["timeout", "timeout", ""]
    pids = set(map(int, (tmp_path / "pids").read_text().split()))
    assert len(pids) == 8  # the stuck fit took its worker down, and was made again in a process of its own

    def alive():
        return [
            each for each in psutil.process_iter(["status"]) if each.pid in pids and each.info["status"] != "zombie"
        ]

    wait_for(lambda: not alive(), 30)


@pytest.mark.parametrize("where", ["SEEN", "vars(sys).setdefault('seen', [])"], ids=["own module", "elsewhere"])
def test_leaks_do_not_add_up(study_of, where):
    lines = f"import psutil\n{where}.append(np.ones(2**24))\nprint(psutil.Process().memory_info().rss)"
    study = study_of("SEEN = []", {"repeats": 8}, {"M": {"memory_gb": 0.25}}, M=lines)
    sizes = [int(outcome.output) for outcome in outcomes(drive(study, workers=1)[0])]
    assert len(sizes) == 8 and max(sizes) - min(sizes) < 5 * 2**27


def test_fits_see_the_gpus_that_they_reserved(study_of):
    lines = "print(os.environ['CUDA_VISIBLE_DEVICES'])"
    entries = {"Half": {"gpus": 0.5}, "Both": {"gpus": 2}}
    seen = [
        each.output.strip()
        for each in outcomes(drive(study_of("", {}, entries, Half=lines, Both=lines, Neither=lines), workers=2)[0])
    ]
    assert set(seen[:3]) <= {"3", "5"} and seen[3:] == 3 * ["3,5"] + 3 * [""]


def test_halves_run_side_by_side_and_wholes_in_turn(study_of, tmp_path):
    meeting = """
        (HERE / f"{os.getpid()}.here").touch()
        while len(list(HERE.glob("*.here"))) < 2:
            time.sleep(0.01)
        print(os.environ["CUDA_VISIBLE_DEVICES"])
    """
    alone = "(HERE / 'busy').mkdir(); time.sleep(0.3); (HERE / 'busy').rmdir()"
    entries = {"Half": {"gpus": 0.5}, "Both": {"gpus": 2}}
    results, _ = drive(study_of("", {"repeats": 2, "time_limit": 100}, entries, Half=meeting, Both=alone), workers=2)
    first, second, *_ = outcomes(results)
    assert len(maps(results)) == 4 and first.output == second.output


def test_tasks_get_a_gpu_only_if_they_ask():
    with Workers(None, 2) as workers:
        asking, other = (dict(workers.map(os.getenv, 3 * [("CUDA_VISIBLE_DEVICES",)], gpus)) for gpus in (True, False))
        with pytest.raises(ValueError, match="invalid literal"):
            list(workers.map(int, [("x",)]))
    assert len(asking) == 3 and set(asking.values()) <= {"3", "5"} and other == dict.fromkeys(range(3), "")


def test_too_few_gpus_are_refused_at_once():
    from xmsearch.execution.pool import Pool

    with pytest.raises(
        XmsearchError, match=r"needs 1 CPUs, 3 GPUs .* have 2 CPUs, 2 GPUs .* Lower the method's `gpus`"
    ):
        Pool(2, embedded=True).expect(Job(find("cca", Path()), 1, 2**20, 10, gpus=3))
    with pytest.raises(InputError, match="a whole number, or a share of one"):
        Job(find("cca", Path()), 1, 2**20, 10, gpus=1.5)


def test_a_view_is_stored_once_however_many_data_sets_share_it(tmp_path, monkeypatch):
    import ray

    stored, put = [], ray.put
    monkeypatch.setattr(ray, "put", lambda value: stored.append(value) or put(value))
    digits = {"source": "mfeat", "views": ["mor", "zer", "kar"], "train_sizes": [50, 100]}
    results, _ = drive(
        write_study(tmp_path, datasets={"d": digits}, methods={"cca": {"search": {}}}, **ONCE), workers=2
    )
    assert len(maps(results)) == 6
    assert sorted(value.name for value in stored if hasattr(value, "encoders")) == ["kar", "mor", "zer"]
    assert all(value.x is None for value in stored if hasattr(value, "queries"))
