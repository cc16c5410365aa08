"""``index`` and ``match`` on users' files: tables by their headings, texts and photos."""

import io
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from tests.made import COLOURS, photos, train, view
from xmsearch import InputError, load_model
from xmsearch.cli import models
from xmsearch.core.media import Media
from xmsearch.models.matching import matches, open_search

COLOUR = "import numpy as np\ndef colour(images):\n    return [np.asarray(each).mean(axis=(0, 1)) for each in images]"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XMSEARCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def trained():
    rng, frames, views = np.random.default_rng(0), [], []
    for name in "ab":
        frame = pd.DataFrame(rng.normal(size=(30, 12))).add_prefix(name)
        views.append(view(frame.to_numpy(), name=name, columns=frame.columns))
        frame.insert(0, "patient", [f"p{row}" for row in range(30)])
        frame.to_csv(f"{name}.csv", index=False)
        frames.append(frame)
    train(*views).save("tables")
    return load_model("tables"), *frames


@pytest.fixture
def captioned(tmp_path):
    """A model of photos and their pooled captions, in the folder ``model``. Photo n has colour n % 4."""
    Path("own.py").write_text(COLOUR)
    paths, colours = photos(tmp_path / "photos", 12), list(COLOURS) * 3
    captions = [caption for colour in colours for caption in (f"a {colour} wall", f"something {colour}")]
    names = np.repeat([Path(path).name for path in paths], 2)
    pd.DataFrame({"name": names, "caption": captions}).to_csv("captions.csv", index=False)
    texts = Media("text", captions).pooled(np.arange(24).reshape(12, 2).tolist())
    model = train(view(Media("image", paths), "own.py:colour", name="image"), view(texts, "tfidf", name="text"))
    model.save("model")
    Path("own.py").unlink()
    return model


def command(line):
    app = typer.Typer()
    for each in models.COMMANDS:
        app.command()(each)
    return CliRunner().invoke(app, shlex.split(line), catch_exceptions=False).stdout


def table(line):
    return pd.read_csv(io.StringIO(command(f"{line} --trust-code")))


def colours(names):
    return [list(COLOURS)[int(Path(name).stem) % 4] for name in names]


def test_a_typed_query_finds_photos_in_an_index_or_with_a_model(captioned):
    assert "12 rows of view 'image'" in command("index model --gallery photos --to index --trust-code")
    direct = table("match model --gallery photos --text 'Blue things' --text =red --top 3")
    Path("photos").rename("gone")
    found = table("match index --text 'Blue things' --text =red --top 3")
    assert colours(found["gallery"]) == ["blue"] * 3 + ["red"] * 3
    assert found["query"].tolist() == ["Blue things"] * 3 + ["'=red"] * 3
    pd.testing.assert_frame_equal(found, direct, atol=1e-5)


def test_a_photo_finds_captions_which_are_pooled_as_in_training(captioned):
    command("index model --gallery captions.csv:caption --to index --trust-code")
    found = table("match index --queries photos/1.png --top 3 --show-text")
    assert sorted(found["gallery"]) == ["1.png", "5.png", "9.png"]
    assert set(found["text"]) == {"a green wall | something green"}


def test_python_takes_texts_and_images_in_every_form(captioned):
    paths, texts = ["photos/0.png", "photos/5.png"], ["red", "green wall"]
    expected, opened = captioned.similarity(paths, texts), list(map(Image.open, paths))
    assert expected.argmax(axis=1).tolist() == [0, 1]
    for images in (list(map(Path, paths)), opened, np.stack(opened)):
        for captions in (pd.Series(texts), pd.DataFrame({"caption": texts}), np.array(texts)):
            np.testing.assert_allclose(captioned.similarity(images, captions), expected, atol=1e-6)
    assert captioned.index(paths, "image").match("green", top=1)[0].tolist() == [[1]]
    assert captioned.encoders["text"][0] == "tfidf"


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("match model --text red --gallery photos", "--trust-code"),
        ("match model --text red", "add --gallery"),
        ("match model --gallery photos", "either as --text"),
        ("match model --text ' ' --gallery photos --trust-code", "--text is empty"),
        ("match model --text red --gallery captions.csv:caption --trust-code", "holds texts, but view 'image'"),
        ("match photos --text red", "not a saved index"),
        ("match tables --text red --gallery b.csv", "no text encoder"),
        ("index tables --gallery b.csv --to .", "choose another folder"),
        ("index tables --gallery b.csv --to index --query-view b", "no column 'a0'"),
    ],
)
def test_a_mistake_gets_advice(line, said, captioned, trained):
    with pytest.raises(InputError, match=said):
        command(line)


def test_a_gallery_that_fits_both_views_needs_its_view_named(trained):
    np.save("rows.npy", trained[2].iloc[:, 1:].to_numpy())
    with pytest.raises(InputError, match="could be 'a' or 'b'; say which with --gallery-view"):
        command("index tables --gallery rows.npy --to index")
    command("index tables --gallery rows.npy --to index --gallery-view b")
    expected = trained[0].match(trained[1], trained[2], top=1)[0].ravel().tolist()
    assert table("match index --queries a.csv --top 1")["gallery"].tolist() == expected
    with pytest.raises(InputError, match="holds view 'b'"):
        command("match index --queries b.csv --query-view b")


def best(model, queries, gallery, view=None):
    return [(query, found) for query, _, found, *_ in matches(*open_search(model, queries, gallery, view), 1)]


def test_columns_are_found_by_name_and_rows_named_by_their_ids(trained):
    model, a, b = trained
    scores = model.similarity(a.to_numpy()[:, 1:].astype(float), b.to_numpy()[:, 1:].astype(float))
    expected = [(f"p{row}", f"p{found}") for row, found in enumerate(scores.argmax(axis=1))]
    a.sort_index(axis=1).assign(age=1.5).rename(columns=str.upper).to_csv("sorted.csv", index=False)
    b[::-1].to_csv("indexed.csv")
    a.set_index("patient").sort_index(axis=1).T.to_csv("turned.csv")
    for queries in ("a.csv", "sorted.csv", "turned.csv"):
        assert best(model, queries, "indexed.csv") == expected
    assert np.allclose(model.similarity(a.sort_index(axis=1), b), scores)


def test_other_headings_are_refused_but_none_will_do(trained):
    model, a, _ = trained
    a.rename(columns={"a3": "other"}).to_csv("renamed.csv", index=False)
    with pytest.raises(InputError, match="no column 'a3'"):
        best(model, "renamed.csv", "b.csv")
    pd.DataFrame(a.to_numpy()[:, 1:]).to_csv("numbered.csv")
    found = [[item for _, item in best(model, queries, "b.csv")] for queries in ("numbered.csv", "a.csv")]
    assert found[0] == found[1]
