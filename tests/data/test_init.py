"""What ``init`` guesses for images, texts, galleries and single-cell files."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from ruamel.yaml import YAML
from scipy.io import savemat

from xmsearch.core.errors import InputError
from xmsearch.data import starter
from xmsearch.data.inspection import report
from xmsearch.data.loading import load
from xmsearch.data.spec import FileSpec
from xmsearch.data.splits import splits
from xmsearch.study.file import read_study

NAMES = [f"{number:04}.jpg" for number in range(24)]
CAPTIONS = [(name, f"a photo of the thing {name[:4]} in take {take}") for name in NAMES[::-1] for take in (1, 2)]


@pytest.fixture
def init(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(starter, "_has_deep_extra", lambda: False)

    def init(*files):
        starter.write_study(tmp_path / "study.yaml", list(files))
        return load("d", read_study(tmp_path / "study.yaml").spec.datasets["mine"], tmp_path)[0]

    return init


@pytest.fixture
def images(tmp_path):
    for number, name in enumerate(NAMES):
        path = tmp_path / "images" / ("cat", "dog")[number % 2] / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8 + number, 9), (10 * number, 0, 0)).save(path)


def save_captions(name):
    frame = pd.DataFrame(CAPTIONS, columns=["image", "caption"])
    if name == "coco.json":
        annotations = [{"image_id": int(image[:4]), "caption": text} for image, text in CAPTIONS]
        content = {"images": [{"id": int(one[:4]), "file_name": one} for one in NAMES], "annotations": annotations}
        return json.dumps(content)
    if name == "karpathy.json":
        sentences = frame.groupby("image").caption.apply(lambda texts: [{"raw": text} for text in texts])
        splits = ["train", "restval", "val", "test"]
        entries = [
            {"filename": one, "split": splits[n // 6], "sentences": sentences[one]} for n, one in enumerate(NAMES)
        ]
        return json.dumps({"images": entries})
    if name == "ids.csv":
        return (
            frame.assign(image=[int(image[:4]) for image in frame.image])
            .set_axis(["image_id", "text"], axis=1)
            .to_csv(index=False)
        )
    return frame.to_csv(index=False, header=name != "bare.tsv", sep="\t" if name == "bare.tsv" else ",")


@pytest.mark.parametrize("name", ["captions.csv", "captions.txt", "bare.tsv", "ids.csv", "coco.json", "karpathy.json"])
def test_photos_and_captions(tmp_path, init, images, name):
    (tmp_path / name).write_text(save_captions(name))
    dataset = init("images", name)
    assert (dataset.x.encoders, dataset.y.encoders, dataset.classes) == (("hog",), ("tfidf",), ("cat", "dog"))
    photo_of = dict(zip(dataset.x.items, dataset.x.features.values, strict=True))
    pairs = {(photo_of[item][-8:], text) for item, text in zip(dataset.y.items, dataset.y.features.values, strict=True)}
    assert pairs == set(CAPTIONS)
    assert (dataset.fixed_split is not None) == (name == "karpathy.json")
    assert "`deep` extra" in (tmp_path / "study.yaml").read_text()


def test_the_deep_encoders_are_named_where_they_are_installed(tmp_path, init, images, monkeypatch):
    monkeypatch.setattr(starter, "_has_deep_extra", lambda: True)
    (tmp_path / "captions.csv").write_text(save_captions("captions.csv"))
    dataset = init("images", "captions.csv")
    assert "dinov2" in dataset.x.encoders[0] and "MiniLM" in dataset.y.encoders[0]
    study = YAML().load(tmp_path / "study.yaml")
    assert (study["name"], study["methods"]) == ("images-captions", {"auto": {}})


def test_captions_beside_their_images(tmp_path, init, images):
    for path in list((tmp_path / "images").rglob("*.jpg")):
        path.with_suffix(".txt").write_text(f"photo {path.stem}")
    dataset = init("images")
    assert [text[-4:] for text in dataset.y.features.values] == [path[-8:-4] for path in dataset.x.features.values]


def test_parallel_texts_in_any_script(tmp_path, init):
    for role, numbers in (("train", range(30)), ("test_2016", range(30, 40))):
        (tmp_path / f"{role}.en").write_text("".join(f"the dog number {n} sleeps, at home\n" for n in numbers))
        (tmp_path / f"{role}.zh").write_text("".join(f"第{n}只狗在家里睡觉\n" for n in numbers), "utf-8")
    dataset = init("train.en", "train.zh", "test_2016.zh", "test_2016.en")
    assert (dataset.x.name, dataset.y.name, len(dataset.fixed_split.test.y)) == ("en", "zh", 10)
    assert dataset.y.features.values[35] == "第35只狗在家里睡觉"


def test_two_columns_of_sentences(tmp_path, init):
    texts = {"en": [f"the dog number {n}" for n in range(30)], "de": [f"der Hund Nummer {n}" for n in range(30)]}
    pd.DataFrame({"id": [f"s{n}" for n in range(30)], **texts}).to_csv(tmp_path / "pairs.csv", index=False)
    dataset = init("pairs.csv")
    assert (dataset.x.features.values, dataset.y.features.values) == (texts["en"], texts["de"])


@pytest.mark.parametrize("parts", [("tr", "te", "db"), ("db", "q")])
def test_a_database_is_the_gallery(tmp_path, init, xyl, parts):
    rows = {"tr": slice(12), "te": slice(25, 30), "q": slice(25, 30), "db": slice(24)}
    named = {"I": xyl[0], "T": xyl[1], "L": np.eye(3)[np.arange(30) % 3]}
    savemat(tmp_path / "d.mat", {f"{key}_{part}": named[key][rows[part]] for key in named for part in parts})
    dataset = init("d.mat")
    split = splits(dataset, read_study(tmp_path / "study.yaml").spec.datasets["mine"], 0, 1)[0][0]
    assert np.array_equal(dataset.y.features[split.gallery.y], xyl[1][:24])
    assert np.array_equal(dataset.x.features[split.test.x], xyl[0][25:])


@pytest.mark.parametrize("files", [["images.npy", "ids.txt"], ["images.npy"], ["repeated.npy"]])
def test_several_captions_for_an_image(tmp_path, init, files):
    rng = np.random.default_rng(0)
    photos, owners = rng.normal(size=(40, 6)), rng.permutation(np.arange(120) % 40)
    for name, array in (("images", photos), ("repeated", photos[owners]), ("captions", rng.normal(size=(120, 4)))):
        np.save(tmp_path / f"{name}.npy", array)
    np.savetxt(tmp_path / "ids.txt", np.arange(40), "%d")
    np.savetxt(tmp_path / "owners.txt", owners, "%d")
    dataset = init(files[0], "captions.npy", "owners.txt", *files[1:])
    photo_of = dict(zip(dataset.x.items, dataset.x.features, strict=True))
    assert len(dataset.x) == 40 and np.array_equal([photo_of[item] for item in dataset.y.items], photos[owners])


def test_more_captions_than_images_get_a_hint(tmp_path, init, xyl):
    np.save(tmp_path / "captions.npy", np.tile(xyl[1], (5, 1)))
    with pytest.raises(InputError, match="`items:"):
        init("x.npy", "captions.npy")


@pytest.fixture
def by_column(tmp_path, xyl):
    cells = [f"S{n}" for n in range(30)]
    for name, values, step in zip(("rna", "protein"), xyl, (1, -1), strict=False):
        pd.DataFrame(values, cells).add_prefix(name)[::step].T.to_csv(tmp_path / f"{name}.tsv", sep="\t")
    pd.DataFrame({"Y": np.array(list("abc"))[xyl[2]]}, cells).to_csv(tmp_path / "meta.tsv", sep="\t")


def test_samples_in_columns_are_joined_on_the_header(init, read, xyl, by_column):
    views = {"x": "rna.tsv", "y": "protein.tsv"}
    for dataset in (init("rna.tsv", "protein.tsv", "meta.tsv"), read(views=views, labels="meta.tsv", id=1)):
        assert np.array_equal(dataset.y.features[np.argsort(dataset.y.items)], xyl[1])
        assert np.array_equal(dataset.x.labels, xyl[2])
    with pytest.raises(InputError, match="`samples: columns` beside `id: 1`"):
        read(views=views, id=1)


def test_inspect_tells_images_and_texts(tmp_path, images):
    (tmp_path / "images/cat/0002.jpg").write_bytes(b"")
    (tmp_path / "captions.csv").write_text(save_captions("captions.csv"))
    np.save(tmp_path / "stack.npy", np.zeros((7, 16, 20), np.uint8))
    said = "\n".join(
        line for file in ("images", "captions.csv", "stack.npy") for line in report(FileSpec(file=file), tmp_path)
    )
    for words in ("24 images", "'cat', 'dog'", "0002.jpg is truncated", "`text: caption`", "7 images"):
        assert words in said
