"""Whatever was edited, deleted or interrupted, MLflow ends up with the study as it stands, once."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from tests.toy import REDRAWN, TOY, drive, of_kind, write_study
from tests.tracking.studies import COUNTS, current, kinds, log, read, run, start
from xmsearch.study.ledger import Ledger
from xmsearch.tracking.follower import STOP
from xmsearch.tracking.location import tracking_uri
from xmsearch.tracking.mirror import Mirror

pytestmark = pytest.mark.usefixtures("either_store")


def assert_nested(runs):
    [summary] = of_kind(runs, "summary")
    children = of_kind(runs, "trial") + of_kind(runs, "repeat")
    assert {child.data.tags["mlflow.parentRunId"] for child in children} == {summary.info.run_id}
    assert {each.info.status for each in runs} == {"FINISHED"}


def test_logging_again_changes_nothing(place):
    folder = run(place).folder
    before = [each.to_dictionary() for each in read(folder)[1]]
    run(place)
    assert [each.to_dictionary() for each in read(folder)[1]] == before


def test_deleted_runs_and_experiments_come_back_once(place):
    folder = run(place).folder
    client, runs = read(folder)
    for kind in ("summary", "trial"):
        client.delete_run(of_kind(runs, kind)[0].info.run_id)
    run(place, repeats=2)
    client.delete_experiment(runs[0].info.experiment_id)
    run(place)
    runs = read(folder)[1]
    assert kinds(runs) == kinds(current(runs)) == COUNTS
    assert_nested(runs)


def test_doubles_that_a_store_already_has_are_removed(place):
    folder = run(place).folder
    client, runs = read(folder)
    [summary], trial = of_kind(runs, "summary"), of_kind(runs, "trial")[0]
    double = client.create_run(summary.info.experiment_id, tags=summary.data.tags).info.run_id
    client.create_run(
        summary.info.experiment_id, tags=trial.data.tags | {"xmsearch.key": "other", "mlflow.parentRunId": double}
    )
    log(folder)
    assert kinds(read(folder)[1]) == COUNTS


def test_one_repeat_leaves_no_std_and_keeps_the_users_notes(place):
    folder = run(place).folder
    client, runs = read(folder)
    [summary] = of_kind(runs, "summary")
    assert "test_std/map" in summary.data.metrics
    client.set_tag(summary.info.run_id, "mlflow.note.content", "mine")
    results = run(place, repeats=1)
    runs = read(folder)[1]
    [summary] = of_kind(runs, "summary")
    assert not [name for name in summary.data.metrics if "std" in name]
    mean = results.summary.query("direction == 'average' and metric == 'map'")["mean"].item()
    assert [point.value for point in client.get_metric_history(summary.info.run_id, "test_mean/map")] == [mean]
    assert summary.data.tags["mlflow.note.content"] == "mine"
    assert kinds(current(runs)) == COUNTS | {"repeat": 1}
    assert_nested(runs)


@pytest.mark.parametrize("edit", [{"repeats": 5}, {"methods": {"toy": {"use": TOY, "params": {"kind": "new"}}}}])
def test_an_edited_study_shows_nothing_old_from_its_start(place, edit):
    run(place)
    folder = start(place, **edit)
    log(folder, STOP)
    runs = read(folder)[1]
    assert kinds(current(runs)) == ({"summary": 1, "trial": 3, "repeat": 3} if "repeats" in edit else {})
    assert not any(summary.data.metrics for summary in of_kind(current(runs), "summary"))
    assert "RUNNING" not in {each.info.status for each in runs}
    run(place, **edit)
    runs = current(read(folder)[1])
    assert kinds(runs) == COUNTS | {"repeat": edit.get("repeats", 3)}
    assert_nested(runs)


def test_a_sweeps_point_that_gains_repeats_while_it_is_followed_has_one_run(place):
    methods = {"toy": {"use": TOY, "search": {}, "sweep": {"ridge": [1.0, 30.0]}}}
    folder = run(place, methods=methods).folder
    with closing(Ledger(folder)) as ledger, closing(Mirror(ledger, tracking_uri(folder.parent))) as mirror:
        list(mirror.catch_up())
        drive(write_study(place, name=folder.name, methods=methods, repeats=5))
        list(mirror.conclude())
    assert [point.data.metrics["runs/n"] for point in of_kind(current(read(folder)[1]), "sweep")] == [5, 5]


def test_renamed_views_are_renamed_in_every_run(place):
    def with_views(*names):
        views = dict(zip(names, REDRAWN["views"].values(), strict=True))
        return run(place, datasets={"d": REDRAWN | {"views": views}})

    with_views("text", "image")
    results = with_views("image", "text")
    repeats = of_kind(current(read(results.folder)[1]), "repeat")
    expected = results.results.query("metric == 'map' and direction == 'image_to_text'").value
    assert sorted(each.data.metrics["test/map/image_to_text"] for each in repeats) == pytest.approx(sorted(expected))


def test_only_the_reports_present_files_are_uploaded(place, tmp_path):
    from xmsearch.reports.folder import ReportFolder

    folder = run(place).folder
    for name in ("patients.csv", "report.docx", "figures/mine.png"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("private")
    report = ReportFolder(folder)
    for name in ("results.csv", "figures/old.png", "examples.html"):
        report.put(name, b"ours")
    report.save()
    log(folder)
    report.remove(["figures/old.png"])
    report.save()
    log(folder)
    client, runs = read(folder)
    [logged] = of_kind(runs, "report")
    client.download_artifacts(logged.info.run_id, "", str(tmp_path))
    uploaded = {path.name for path in tmp_path.rglob("*") if path.is_file()}
    assert uploaded == {"results.csv", "study.yaml", "versions.json", "data_hashes.json"}


def test_the_mark_moves_to_the_new_winner(place):
    winners = []
    for trials in (1, 12):
        results = run(place, search={"trials": trials, "folds": 2, "evidence": 0.5})
        runs = of_kind(read(results.folder)[1], "trial")
        [marked] = [each for each in runs if each.data.tags["xmsearch.winner"] == "true"]
        assert [each for each in runs if each.info.run_name.startswith("★")] == [marked]
        assert int(marked.data.tags["xmsearch.trial"]) == results.records[0].runs[0].trial
        winners.append(marked.info.run_id)
    assert winners[0] != winners[1]


def test_a_half_written_run_is_written_again(place):
    folder = run(place).folder
    client, runs = read(folder)
    trial = of_kind(runs, "trial")[0]
    client.log_metric(trial.info.run_id, "half", 1)
    client.update_run(trial.info.run_id, "RUNNING")
    log(folder)
    runs = read(folder)[1]
    assert kinds(runs) == COUNTS and not any("half" in each.data.metrics for each in runs)
    assert_nested(runs)


def test_a_moved_folder_keeps_its_runs_and_a_copy_leaves_them_alone(place):
    run(place)
    (place / "out").rename(place / "moved")
    folder = run(place, out="moved").folder
    client, before = read(folder)
    assert kinds(before) == COUNTS
    shutil.copytree(place / "moved", place / "copy")
    run(place, out="copy", repeats=1)
    for each in before:
        assert client.get_run(each.info.run_id).to_dictionary() == each.to_dictionary()
    [report] = of_kind(before, "report")
    assert '"repeats": 3' in Path(client.download_artifacts(report.info.run_id, "study.yaml")).read_text()
