"""Encoding through the cache, with ``hog`` and users' functions."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image
from skimage.feature import hog

from tests.made import encoded, photos
from xmsearch import InputError
from xmsearch.core.errors import XmsearchError
from xmsearch.core.media import Media
from xmsearch.execution.workers import Workers
from xmsearch.features import encoding, pretrained
from xmsearch.features.cache import FeatureCache

COLOUR = "import numpy as np\ndef encode(images):\n    return [np.asarray(each).mean(axis=(0, 1)) for each in images]"
NUMBER = "def encode(texts):\n    return [[float(text)] for text in texts]"
WEIGHED = """
from pathlib import Path
def encode(texts):
    weight = float(Path(__file__).with_name("weight").read_text())
    return [[weight * float(text)] for text in texts]
"""


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("XMSEARCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


class Counting:
    """A ``run`` that counts the values that it encodes, and can be stopped."""

    def __init__(self, stop_after=None):
        self.values, self.stop_after = 0, stop_after

    def __call__(self, function, arguments, gpus):
        for place, (encoder, values) in reversed(list(enumerate(arguments))):
            if self.stop_after is not None and self.values >= self.stop_after:
                raise KeyboardInterrupt
            self.values += len(values)
            yield place, function(encoder, values)


def own(source, media, **options):
    Path("own.py").write_text(source)
    return encoded(media, "own.py:encode", **options).encoded["own.py:encode"]


def numbers(count):
    return Media("text", [str(number) for number in range(count)])


def test_ten_new_photos_cost_ten_encodings(tmp_path):
    runs = [Counting(), Counting()]
    before = own(COLOUR, Media("image", photos(tmp_path / "old", 30)), run=runs[0])
    shutil.move(tmp_path / "old", tmp_path / "new")
    paths = [str(tmp_path / "new" / f"{number}.png") for number in range(30)] + photos(tmp_path / "new", 10, first=30)
    after = own(COLOUR, Media("image", paths[::-1]), run=runs[1])
    assert [run.values for run in runs] == [30, 10]
    np.testing.assert_array_equal(after[::-1][:30], before)
    np.testing.assert_allclose(after[0], np.asarray(Image.open(paths[-1])).mean(axis=(0, 1)), rtol=1e-6)
    np.testing.assert_array_equal(own(COLOUR, Media("image", paths[::-1]), run=None), after)


def test_an_edited_photo_is_encoded_again(tmp_path):
    media = Media("image", photos(tmp_path, 4))
    own(COLOUR, media)
    Image.new("RGB", (5, 5), (1, 2, 3)).save(media.values[3])
    assert own(COLOUR, media)[3].tolist() == [1, 2, 3]


def test_encoding_resumes_where_it_was_stopped():
    stopped, resumed, progress = Counting(stop_after=100), Counting(), []
    with pytest.raises(KeyboardInterrupt):
        own(NUMBER, numbers(256), run=stopped)
    rows = own(NUMBER, numbers(256), run=resumed, on_progress=lambda *now: progress.append(now[1:]))
    assert (stopped.values, resumed.values) == (128, 128)
    assert progress == [(128, 256), (192, 256), (256, 256)]
    assert rows.ravel().tolist() == list(range(256))


def test_workers_get_images_in_waves_and_need_no_files(tmp_path, monkeypatch):
    monkeypatch.setattr(encoding, "WAVE_BYTES", 1)
    paths, waves = photos(tmp_path / "photos", 70), []

    def elsewhere(function, arguments, gpus):
        waves.append(len(arguments))
        (tmp_path / "photos").rename(tmp_path / "hidden")
        yield from encoding.run_here(function, arguments)
        (tmp_path / "hidden").rename(tmp_path / "photos")

    rows = own(COLOUR, Media("image", paths), run=elsewhere)
    assert waves == [1, 1]
    np.testing.assert_allclose(rows, [np.asarray(Image.open(path)).mean(axis=(0, 1)) for path in paths], rtol=1e-6)


def test_the_driver_encodes_what_a_worker_lacks_the_weights_for():
    def without_weights(function, arguments, gpus):
        Path("weight").rename("hidden")
        results = list(encoding.run_here(function, arguments))
        Path("hidden").rename("weight")
        return results

    Path("weight").write_text("2")
    assert own(WEIGHED, numbers(3), run=without_weights).ravel().tolist() == [0, 2, 4]


@pytest.mark.slow
def test_chunks_run_on_ray(tmp_path):
    paths = photos(tmp_path, 70)
    with Workers(None, 2) as workers:
        rows = own(COLOUR, Media("image", paths), run=workers.map)
    np.testing.assert_allclose(rows, [np.asarray(Image.open(path)).mean(axis=(0, 1)) for path in paths], rtol=1e-6)


def test_new_code_or_a_new_file_that_it_reads_gives_new_features():
    for weight in (2, 3):
        Path("weight").write_text(str(weight))
        assert own(WEIGHED, numbers(3)).ravel().tolist() == [0, weight, 2 * weight]
    assert own(WEIGHED + "# a comment", numbers(3), run=None).ravel().tolist() == [0, 3, 6]
    assert own(WEIGHED.replace("*", "+"), numbers(3)).ravel().tolist() == [3, 4, 5]


@pytest.mark.parametrize(
    "finding",
    [
        'weights = Path("tuned") / "model.safetensors"',
        '(Path("tuned") / ("config" + ".json")).read_text()\nweights = next(Path("tuned").glob("*tensors"))',
    ],
    ids=["named with its folder", "beside a configuration"],
)
def test_new_weights_that_a_compiled_reader_opens_give_new_features(finding):
    source = f"import h5py\nfrom pathlib import Path\n{finding}\nwith h5py.File(weights) as file: w = file['w'][()]\n"
    Path("tuned").mkdir()
    Path("tuned/config.json").write_text("{}")
    for weight in (2, 3):
        with h5py.File("tuned/model.safetensors", "w") as file:
            file["w"] = weight
        found = own(source + NUMBER.replace("float(text)", "w * float(text)"), numbers(3))
        assert found.ravel().tolist() == [0, weight, 2 * weight]


def test_functions_of_one_name_in_one_package_have_their_own_features():
    Path("both").mkdir()
    Path("both/__init__.py").write_text("from . import plus, minus")
    Path("both/plus.py").write_text(NUMBER)
    Path("both/minus.py").write_text(NUMBER.replace("float", "-float"))
    for name, expected in (("both.plus:encode", [0, 1, 2]), ("both.minus:encode", [0, -1, -2])):
        assert encoded(numbers(3), name).encoded[name].ravel().tolist() == expected


def test_pooled_rows_are_means():
    assert own(NUMBER, numbers(5).pooled([[4], [0, 1, 2], [3, 3]])).ravel().tolist() == [4, 1, 3]


def test_hog_equals_scikit_images():
    images = np.random.default_rng(0).integers(0, 256, (2, 256, 256), dtype=np.uint8)
    expected = [hog(image, pixels_per_cell=(24, 24), cells_per_block=(2, 2)) for image in images]
    np.testing.assert_allclose(encoded(Media("image", list(images)), "hog").encoded["hog"], expected, atol=1e-6)


def test_several_writers_share_a_cache():
    keys, rows = [bytes([number]) for number in range(60)], np.arange(120.0).reshape(60, 2)

    def write(first):
        for start in range(first, 60, 10):
            FeatureCache("text", "one", 1).put(keys[start : start + 10], rows[start : start + 10])

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(write, [0, 5, 0]))
    found = FeatureCache("text", "one", 1).get(keys)
    np.testing.assert_array_equal([found[key] for key in keys], rows)
    assert not FeatureCache("text", "other", 1).get(keys)


def test_a_damaged_cache_is_named(tmp_path):
    own(NUMBER, numbers(3))
    next((tmp_path / "cache").rglob("text-*.db")).write_bytes(b"damaged" * 100)
    with pytest.raises(XmsearchError, match=r"text-\w+\.db cannot be used"):
        own(NUMBER, numbers(3))


@pytest.mark.parametrize(
    ("returned", "said"),
    [
        ("[[1.0]]", "a row for each of 4"),
        ("[1.0 for _ in texts]", "a row for each of 4"),
        ("[[float('nan')] for _ in texts]", "NaN"),
        ("1 / 0", "ZeroDivisionError"),
        ("[[len(texts)] for _ in texts]", "its own value only"),
        ("[[(9 - float(text)) / (9 - float(min(texts)))] for text in texts]", "its own value only"),
    ],
)
def test_a_faulty_function_is_refused_before_any_work(returned, said):
    with pytest.raises(InputError, match=said):
        own(f"def encode(texts):\n    return {returned}", numbers(9), run=None)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("hog", "encodes images, not texts"),
        ("TF-IDF", "did you mean 'tfidf'"),
        ("own.py", "own.py:function"),
        ("./weights", "does not exist"),
        ("owner/model", r'pip install "\.\[deep\]"'),
    ],
)
def test_a_wrong_name_gets_advice(name, said, monkeypatch):
    monkeypatch.setattr(pretrained, "find_spec", lambda _: None)  # as without the extra
    with pytest.raises(InputError, match=said):
        encoded(numbers(3), name)
