"""Images and texts."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from xmsearch.core.errors import InputError
from xmsearch.core.pictures import open_rgb
from xmsearch.data.loading import read_matrix
from xmsearch.data.sources.single import read_media

GREY = np.random.default_rng(0).integers(0, 256, (6, 10), dtype=np.uint8)
GREY[0, :2] = 0, 255
CAPTIONS = [
    'A 12" pizza, sliced; hot',
    '"Stop" says the sign',
    '"An open quote starts this',
    "一只狗在沙发上睡觉",
    "كلب على الأريكة",
    "NA",
    "#1 of 3 | 4,5",
    'and a quote ends this"',
]


def both_readings(path):
    """As grey features and as an encoder's image, each from 0 to 255."""
    colour = np.asarray(open_rgb(str(path)))
    return read_matrix(path.name, path.parent)[0].reshape(colour.shape[:2]) * 255, colour[:, :, 0]


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_a_sketch_on_a_transparent_background_is_on_white(tmp_path, mode):
    ink = GREY > 128
    if mode == "P":
        sketch = Image.fromarray(ink.astype(np.uint8)).convert("P")
        sketch.putpalette([0] * 6)
        sketch.save(tmp_path / "a.png", transparency=0)
    else:
        sketch = Image.new(mode, (10, 6))
        sketch.putalpha(Image.fromarray(ink).convert("L"))
        sketch.save(tmp_path / "a.png")
    for reading in both_readings(tmp_path / "a.png"):
        assert np.allclose(reading, np.where(ink, 0, 255))


@pytest.mark.parametrize("suffix", ["tif", "png"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, -1), (8, 1)])
def test_images_are_upright(tmp_path, suffix, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(GREY).save(tmp_path / f"a.{suffix}", exif=exif)
    for reading in both_readings(tmp_path / f"a.{suffix}"):
        assert np.allclose(reading, np.rot90(GREY, turns), atol=1e-3)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("a.tif", GREY.astype(np.float32)),
        ("a.tif", GREY.astype(np.float32) / 255),
        ("a.tif", GREY.astype(np.float32) * 40 - 1000),
        ("a.png", GREY.astype(np.uint16) * 257),
        ("a.pgm", GREY.astype(np.uint16) * 257),
    ],
)
def test_deep_and_float_images_are_scaled(tmp_path, name, values):
    Image.fromarray(values).save(tmp_path / name)
    for reading in (*both_readings(tmp_path / name), np.asarray(open_rgb(values))[:, :, 0]):
        assert np.allclose(reading, GREY, atol=1e-3)


@pytest.fixture
def photos(tmp_path):
    """Twelve images in two class folders, of every size and mode, some oddly named."""
    names = [f"{'cat' if n < 6 else 'dog'}/{n}.png" for n in range(12)]
    names[1:4] = "cat/1 .png", "cat/2.JPG", "cat/3"
    for number, name in enumerate(names):
        path = tmp_path / "photos" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(np.roll(GREY, number)).resize((128, 32) if number else (20, 9))
        image.convert(("L", "RGB", "RGBA", "P")[number % 4]).save(path, "PNG")
    (tmp_path / "photos/.DS_Store").write_bytes(b"\0")
    return [tmp_path / "photos" / name for name in names]


def test_size_scales_an_image_that_has_as_many_pixels(tmp_path, read, photos):
    dataset = read(views={view: {"file": "photos", "size": 64} for view in "ab"})
    expected = np.asarray(Image.open(photos[4]).resize((64, 64), Image.Resampling.BILINEAR)).ravel() / 255
    assert np.allclose(dataset.x.features[4], expected, atol=0.01)
    assert np.array_equal(read_matrix("photos", tmp_path, 4096, dataset.x.columns)[0], dataset.x.features)


def test_a_folder_and_its_captions(tmp_path, read, photos):
    captions = pd.DataFrame({"name": [f"{n // 2}.png" for n in range(24)], "caption": CAPTIONS * 3})
    captions.to_csv(tmp_path / "c.csv", index=False)
    views = {"image": {"file": "photos", "encoder": "hog"}, "text": {"file": "c.csv", "encoder": "tfidf"}}
    dataset = read(views=views, id="name", labels="photos")
    assert dataset.x.features.values == list(map(str, photos)) and dataset.y.features.values == CAPTIONS * 3
    assert dataset.y.items.tolist() == [n // 2 for n in range(24)] and dataset.classes == ("cat", "dog")


@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.parametrize("form", ["PNG", "JPEG"])
def test_a_damaged_image_is_named_at_once(tmp_path, photos, kept, form):
    Image.fromarray(GREY).resize((200, 200)).save(photos[7], form)
    content = photos[7].read_bytes()
    photos[7].write_bytes(content[: int(kept * len(content))])
    with pytest.raises(InputError, match=r"7\.png is truncated"):
        read_media("photos", tmp_path)


@pytest.mark.parametrize("axes", [None, (0, 1, 2, 3), (0, 3, 1, 2)])
def test_arrays_of_images(tmp_path, axes):
    stack = np.stack([np.roll(GREY, n) for n in range(7)])
    np.save(tmp_path / "a.npy", stack if axes is None else np.stack([stack] * 3, axis=-1).transpose(axes))
    media, _ = read_media("a.npy", tmp_path)
    assert np.array_equal([np.asarray(open_rgb(value))[:, :, 1] for value in media.values], stack)


NAMES = [f"{n}.jpg" for n in range(len(CAPTIONS))]
FRAME = pd.DataFrame({"image": NAMES, "caption": CAPTIONS})
PAIRS = list(enumerate(zip(NAMES, CAPTIONS, strict=True)))
SAVES = {
    "c.csv": FRAME.to_csv(index=False),
    "semicolons.csv": FRAME.to_csv(index=False, sep=";"),
    "c.txt": FRAME.to_csv(index=False),
    "c.tsv": FRAME.to_csv(index=False, sep="\t"),
    "unquoted.tsv": "image\tcaption\n" + "".join(f"{name}\t{text}\n" for _, (name, text) in PAIRS),
    "c.jsonl": FRAME.to_json(orient="records", lines=True),
    "lists.jsonl": "\n".join(json.dumps({"image": name, "caption": [text]}) for _, (name, text) in PAIRS),
    "coco.json": json.dumps(
        {
            "images": [{"id": 9 - n, "file_name": name} for n, (name, _) in reversed(PAIRS)],
            "annotations": [{"image_id": 9 - n, "caption": text} for n, (_, text) in PAIRS],
        }
    ),
    "karpathy.json": json.dumps(
        {"images": [{"filename": name, "split": "train", "sentences": [{"raw": text}]} for _, (name, text) in PAIRS]}
    ),
}


@pytest.mark.parametrize("name", SAVES)
def test_captions_are_read_as_written(tmp_path, name):
    (tmp_path / name).write_text(SAVES[name], "utf-8")
    media, ids = read_media(name, tmp_path, "caption")
    assert (media.kind, media.values, ids) == ("text", CAPTIONS, NAMES)


def test_a_caption_may_span_lines(tmp_path):
    texts = ["one\n\ntwo,\n", *CAPTIONS[1:]]
    FRAME.assign(caption=texts).to_csv(tmp_path / "c.csv", index=False)
    assert read_media("c.csv", tmp_path)[0].values == [text.strip() for text in texts]


def test_an_open_quote_does_not_swallow_rows(tmp_path):
    (tmp_path / "c.csv").write_text('name,caption\na,one dog\nb,"two dogs\nc,three dogs\nd,four dogs\n')
    with pytest.raises(InputError, match="quote on line 3"):
        read_media("c.csv", tmp_path)


def test_documents_in_lines_and_in_files(tmp_path):
    texts = [*CAPTIONS, "a line\u2028separator", "[1] <b>x</b>"]
    (tmp_path / "d.en.gz").write_bytes(gzip.compress("\r\n".join([*texts, "", ""]).encode("utf-8-sig")))
    (tmp_path / "docs").mkdir()
    for number, text in enumerate(texts):
        (tmp_path / f"docs/{number}.txt").write_text(text + "\n", "utf-8")
    assert read_media("d.en.gz", tmp_path)[0].values == read_media("docs", tmp_path)[0].values == texts


def test_empty_lines_keep_parallel_texts_in_step(tmp_path, read):
    for name, empty in (("a", 2), ("b", 9)):
        (tmp_path / f"{name}.txt").write_text("\n".join("" if n == empty else f"{name} {n}" for n in range(20)))
    dataset = read(views={name: {"file": f"{name}.txt", "encoder": "tfidf"} for name in "ab"})
    assert (dataset.x.features.values[5], dataset.y.features.values[5]) == ("a 5", "b 5")


def test_captions_without_an_encoder_get_advice(tmp_path, read):
    FRAME.to_csv(tmp_path / "c.csv", index=False)
    with pytest.raises(InputError, match="`text: caption` and name an `encoder:`"):
        read(views={"x": "c.csv", "y": "c.csv"})
