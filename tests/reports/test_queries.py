"""Real studies, from arrays to single queries, examples and exports."""

import re
import shutil
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import xmsearch
from tests.reports.reading import sections
from xmsearch.cli import app
from xmsearch.core.errors import InputError
from xmsearch.reports.export import export
from xmsearch.reports.trec_order import strictly_falling
from xmsearch.reports.write import uploads, write

N, REPEATS = 60, 3
IDS = [f"photo {n}#é%" for n in range(N)]


@pytest.fixture(scope="module", autouse=True)
def without_mlflow():
    with pytest.MonkeyPatch.context() as patch:
        tracker = MagicMock()
        tracker.__enter__.return_value.finish.return_value = ""
        patch.setattr("xmsearch.api.Tracker", lambda *_, **__: tracker)
        yield


@pytest.fixture(scope="module")
def captioned(tmp_path_factory):
    """Images with two captions each and odd ids, on drawn splits. ``coded`` has few distinct scores."""
    rng, labels = np.random.default_rng(0), np.arange(N) % 3
    hidden = np.eye(3)[labels] + rng.normal(0, 0.6, (N, 3))
    images, texts = hidden @ rng.normal(size=(3, 6)), hidden.repeat(2, axis=0) @ rng.normal(size=(3, 5))
    names = np.array(["cat", "dog", "emu"])[labels]
    data = {
        "source": "files",
        "views": {"image": rng.normal(images, 0.3), "text": rng.normal(texts, 0.3)},
        "items": {"image": IDS, "text": np.repeat(IDS, 2).tolist()},
        "labels": {"image": names, "text": names.repeat(2)},
    }
    coded = {"use": "cca", "search": {}, "params": {"measure": "hamming", "n_components": 3}}
    study = {"name": "captioned", "repeats": REPEATS, "metrics": ["map", "median_rank"], "datasets": {"d": data}}
    study["methods"] = {"cca": {"search": {}}, "coded": coded}
    return xmsearch.run(study, out=tmp_path_factory.mktemp("out"), workers=0)


def reported(results, method, direction, metric="map"):
    return results.summary.set_index(["method", "direction", "metric"]).loc[(method, direction, metric), "mean"]


def trec_map(folder, direction):
    oracle = pytest.importorskip("pytrec_eval")
    run, qrels = ((folder / f"{direction}.{end}").read_text(encoding="utf-8").splitlines() for end in ("run", "qrels"))
    scores = oracle.RelevanceEvaluator(oracle.parse_qrel(qrels), {"map"}).evaluate(oracle.parse_run(run))
    return np.mean([each["map"] for each in scores.values()])


def test_the_queries_give_the_reported_scores(captioned):
    frame = captioned.queries("d", "cca")
    assert list(frame) == ["repeat", "direction", "row", "id", "label", "metric", "value"]
    texts = frame[frame.direction == "text_to_image"]
    assert texts[texts.metric == "map"].value.mean() == pytest.approx(reported(captioned, "cca", "text_to_image"))
    medians = texts[texts.metric == "median_rank"].groupby("repeat").value.median()
    assert medians.mean() == pytest.approx(reported(captioned, "cca", "text_to_image", "median_rank"))
    assert list(texts.id) == [IDS[row // 2] for row in texts.row]
    assert list(texts.label) == [["cat", "dog", "emu"][row // 2 % 3] for row in texts.row]


def test_rows_give_each_repeats_split(captioned):
    rows, queries = captioned.rows("d", repeat=1), captioned.queries("d", "cca").query("repeat == 1")
    assert list(rows) == ["view", "row", "id", "role"]
    assert (len(rows), rows.groupby("id").role.nunique().max()) == (3 * N, 1)
    assert set(rows[rows.role == "test"].id) == set(queries.id) != set(captioned.rows("d").query("role == 'test'").id)
    with pytest.raises(InputError, match="numbered 0 to 2"):
        captioned.rows("d", repeat=REPEATS)


@pytest.mark.parametrize(("method", "tolerance"), [("cca", 1e-7), ("coded", 1e-5)])
def test_trec_eval_gives_the_reported_map(captioned, tmp_path, method, tolerance):
    arguments = ["export", str(captioned.folder), "--dataset", "d", "--method", method, "--to", str(tmp_path)]
    for _ in range(2):  # our own files may be replaced
        assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    assert len(list(tmp_path.iterdir())) == 4
    for direction in ("image_to_text", "text_to_image"):
        assert trec_map(tmp_path, direction) == pytest.approx(reported(captioned, method, direction), abs=tolerance)


def test_embeddings_of_an_earlier_export_are_pointed_out(captioned, tmp_path):
    assert not export(captioned.find("d", "cca"), tmp_path, repeat=0, embeddings=True).notes
    (note,) = export(captioned.find("d", "coded"), tmp_path, repeat=0).notes
    assert "text_to_image.npz: from an earlier export" in note


def test_one_repeats_best_results_and_embeddings(captioned, tmp_path):
    written = export(captioned.find("d", "cca"), tmp_path, top=2, repeat=1, embeddings=True)
    assert "stop at rank 2" in written.notes[0]
    lines = [line.split() for line in (tmp_path / "text_to_image.run").read_text(encoding="utf-8").splitlines()]
    saved = np.load(tmp_path / "text_to_image.npz")
    scores = saved["queries"] @ (saved["gallery"] / np.linalg.norm(saved["gallery"], axis=1, keepdims=True)).T
    assert [line[0] for line in lines] == saved["query_ids"].repeat(2).tolist()
    assert [line[2] for line in lines[::2]] == saved["gallery_ids"][scores.argmax(axis=1)].tolist()


def test_an_export_leaves_the_users_files_alone(captioned, tmp_path):
    (tmp_path / "text_to_image.qrels").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        export(captioned.find("d", "cca"), tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_scores_fall_strictly_in_single_precision_and_barely_move():
    scores = np.array([1e300, 1 + 1e-12, 1, 1, 1e-50, 0, 0, 0, -2, -2])
    written = strictly_falling(scores)
    assert (np.diff(written) < 0).all()
    assert written[1:] == pytest.approx(scores[1:], abs=1e-6)


def test_the_table_command_prints_the_reported_score(captioned):
    arguments = ["table", str(captioned.folder), "--format", "markdown", "--percent", "--digits", "1"]
    assert f"{100 * reported(captioned, 'cca', 'average'):.1f} ± " in CliRunner().invoke(app, arguments).output


@pytest.mark.slow
def test_examples_show_the_data_in_a_file_that_stays_here_unless_asked(tmp_path):
    rng, words = np.random.default_rng(0), ["red <b>secret</b> apple", "blue secret sea"]
    (tmp_path / "images").mkdir()
    for n in range(24):
        stripes = np.indices((32, 32))[n % 2] // 4 % 2 * 150 + rng.integers(0, 100, (32, 32))
        Image.fromarray(stripes.astype(np.uint8)).save(tmp_path / f"images/private{n:02}.png")
    views = {
        "image": {"file": str(tmp_path / "images"), "encoder": "hog"},
        "text": {"file": [f"{words[n % 2]} w{n % 5}x v{n % 7}x" for n in range(24)], "encoder": "tfidf"},
    }
    data = {"source": "files", "views": views, "labels": np.arange(24) % 2}
    study = {"name": "raw", "repeats": 1, "datasets": {"d": data}, "methods": {"cca": {"search": {}}, "random": {}}}
    results = xmsearch.run(study, out=tmp_path / "out", workers=0)
    examples = results.folder / "examples.html"
    page = examples.read_text(encoding="utf-8")
    assert all(part in page for part in ("data:image/jpeg", "red &lt;b&gt;secret", "The worst queries", "ahead of"))
    assert not any(re.search(b"secret|private", path.read_bytes()) for path in uploads(results.folder))

    results.records[0].manifest.upload_examples = True
    shutil.rmtree(tmp_path / "images")
    write(results, results.folder)
    assert examples in uploads(results.folder)
    assert "cannot be read now" in examples.read_text(encoding="utf-8")


def test_a_stopped_study_shows_no_score_of_the_one_before_it(tmp_path):
    rng = np.random.default_rng(0)
    data = {"source": "files", "views": {"a": rng.random((30, 4)), "b": rng.random((30, 4))}}
    study = {"name": "edited", "repeats": 1, "datasets": {"d": data}, "methods": {"before": {"use": "random"}}}
    folder = xmsearch.run(study, out=tmp_path, workers=0).folder
    visible = []

    def press_ctrl_c(_):
        visible.extend(uploads(folder))
        raise KeyboardInterrupt

    study["methods"] = {"after": {"use": "cca"}}
    with pytest.raises(KeyboardInterrupt):
        xmsearch.run(study, out=tmp_path, workers=0, on_progress=press_ctrl_c)
    assert not visible
    assert "stopped before its end" in (folder / "report.html").read_text(encoding="utf-8")
    assert "before" not in (folder / "summary.csv").read_text(encoding="utf-8")


def test_a_ledger_of_format_1_says_what_needs_a_rerun(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "released/format1/ledger.db", tmp_path)
    results = xmsearch.load_results(tmp_path)
    dataset = results.summary.dataset[0]
    assert "Run it again" in str(sections(results)["Classes and queries"].blocks)
    for ask in (lambda: results.rows(dataset), lambda: export(results.find(dataset, "cca"), tmp_path / "trec")):
        with pytest.raises(InputError, match="Run it again"):
            ask()
    with pytest.warns(UserWarning, match="Run it again"):
        frame = results.queries(dataset, "cca")
    assert frame[frame.metric == "map"].value.mean() == pytest.approx(reported(results, "cca", "average"))
    assert frame.row.isna().all()
