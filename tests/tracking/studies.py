"""Small studies, logged without their report, and what MLflow's own client reads of them."""

import os
from collections import Counter
from contextlib import closing

from tests.toy import TOY, drive, mlflow_runs, write_study
from xmsearch.execution.workers import Workers
from xmsearch.study.driver import Driver
from xmsearch.study.file import read_study
from xmsearch.study.ledger import writing
from xmsearch.study.plan import make_plan
from xmsearch.tracking.follower import FINISH, Follower
from xmsearch.tracking.location import QUIET, tracking_uri

SMALL = {"search": {"trials": 3, "folds": 2}, "methods": {"toy": {"use": TOY}}}
COUNTS = {"summary": 1, "trial": 3, "repeat": 3, "report": 1}


def log(folder, ending=FINISH):
    os.environ.update(QUIET)
    follower = Follower(folder.resolve(), tracking_uri(folder.parent))
    follower.tell(ending)
    assert follower.follow() == ""


def run(place, out="out", **changes):
    """Run and log a study that is named after its folder. Returns its results."""
    results, _ = drive(write_study(place, **{"name": name_of(place)} | SMALL | changes), out)
    log(results.folder)
    return results


def start(place, **changes):
    """Begin a study, as if Ctrl-C came before its first new fit."""
    study = write_study(place, **{"name": name_of(place)} | SMALL | changes)
    with Workers(None, 0) as workers, writing(place / "out" / name_of(place)) as ledger:
        with closing(Driver(make_plan(read_study(study), workers=workers), ledger)):
            ledger.commit()
        return ledger.folder


def name_of(place):
    return place.name.replace("_", "-")


def read(folder):
    """MLflow's client, and the study's runs that are not deleted."""
    return mlflow_runs(tracking_uri(folder.parent), folder.name)


def current(runs):
    return [each for each in runs if each.data.tags["xmsearch.current"] == "true"]


def kinds(runs):
    return Counter(each.data.tags["xmsearch.kind"] for each in runs)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
