import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from xmsearch.core.errors import InputError
from xmsearch.data.catalog import SOURCES
from xmsearch.data.loading import load, read_matrix
from xmsearch.data.spec import DatasetSpec
from xmsearch.data.splits import splits


def test_mfeat_gives_every_pair_of_the_paper_s_views():
    datasets = load("m", DatasetSpec(source="mfeat"), Path())
    assert len(datasets) == 10 and {(dataset.family, dataset.features) for dataset in datasets} == {("m", "mfeat")}
    assert datasets[0].name == "m/fou-fac" and datasets[0].x.features is datasets[1].x.features
    assert datasets[0].x.features[0, :2].tolist() == [0.065882, 0.19731]
    assert b"pydantic" not in pickle.dumps(datasets[0])


@pytest.mark.parametrize(
    "change", [{"views": ["fou", "mor"]}, {"split": {"test_fraction": 0.5}}, {"unpaired": [2, 4]}, {"classes": [0, 1]}]
)
def test_another_protocol_is_not_the_published_one(read, change):
    assert read("mfeat", **{"views": ["fou", "kar"], **change}).features == ""


def test_the_bundle_is_the_uci_data_to_five_digits(data_dir, read):
    dataset = read("mfeat", views=["kar", "pix"])
    assert np.allclose(dataset.x.features, np.loadtxt(data_dir / "mfeat/mfeat-kar"), rtol=5.1e-5, atol=1e-7)
    assert np.array_equal(dataset.y.features, read_matrix("mfeat/mfeat-pix", data_dir)[0])


def test_the_wiki_copies_equal_wiki(data_dir, read):
    def part(file, end):
        stem = data_dir / "layouts" / file
        return {"views": {"image": f"{stem}:I_{end}", "text": f"{stem}:T_{end}"}, "labels": f"{stem}:L_{end}"}

    wiki, cell = read("wiki"), data_dir / "layouts/wiki_cell.mat"
    copies = [read(train=part(file, "tr"), test=part(file, "te")) for file in ("wiki_onehot.mat", "wiki_v73.mat")]
    views = {"image": f"{cell}:X{{1}}", "text": f"{cell}:X{{2}}"}
    copies.append(read(views=views, labels=f"{cell}:y", split={"train_first": 2173}))
    other = read("wiki", views={"image": f"{data_dir}/layouts/wiki_struct.mat:data.X1"})
    assert (wiki.features, other.features, other.x.features.shape) == ("wiki-sift-lda", "", (2866, 128))
    for copy in copies:
        for side in ("train", "test"):
            pairs = zip(*(data.take(getattr(data.fixed_split, side)) for data in (copy, wiki)), strict=True)
            assert all(np.array_equal(*pair) for pair in pairs)


def test_the_other_layouts(data_dir, read):
    folder = data_dir / "layouts"
    data = f"{folder}/wiki_struct.mat:data"
    split = {"train": f"{data}.split.ind_train", "test": f"{data}.split.ind_test"}
    struct = read(views={"a": f"{data}.X1", "b": f"{data}.X2"}, labels=f"{data}.Y", split=split)
    assert (struct.y.features.shape, len(struct.classes), len(struct.fixed_split.test.x)) == ((2866, 100), 10, 693)
    news = f"{folder}/news_multilabel.mat"
    assert read(views={"a": f"{news}:view{{1}}", "b": f"{news}:view{{3}}"}, labels=f"{news}:label").multilabel
    assert read_matrix("news_uint8.mat:X{2}", folder)[0].dtype == float
    assert read_matrix("zer_numeric_header.csv", folder)[0].shape == (2000, 47)
    with pytest.raises(InputError, match="Git LFS pointer"):
        read_matrix("lfs_pointer.mat:X", folder)


def test_reduced_wiki(data_dir, read):
    dataset = read("wiki-reduced")
    ((split,),) = splits(dataset, DatasetSpec(source="wiki-reduced"), 0, 1)
    assert (dataset.features, dataset.classes) == ("wiki-reduced", ("art", "biology", "literature", "sport", "warfare"))
    assert [np.bincount(dataset.x.labels[rows.x]).tolist() for rows in (split.train, split.test)] == [
        [67] * 5,
        [33] * 5,
    ]


def test_the_real_cuhk(data_dir, read):
    dataset = read("cuhk")
    assert (dataset.features, dataset.x.features.shape, len(dataset.fixed_split.train.x)) == ("cuhk", (188, 31000), 88)


def test_cuhk_pairs_by_name_and_crops_as_match_does(tmp_path, read):
    names = {"Training": {"f-005": "F2-005", "m-008": "M2-008"}, "Testing": {"f1-005": "f1-005", "f-039": "f-039"}}
    for part, pairs in names.items():
        for shade, (photo, sketch) in enumerate(pairs.items(), 1):
            pixels = np.zeros((250, 200), np.uint8)
            pixels[25:225, 22:177] = 51 * shade
            for kind, name in (("photo", f"{photo}-01"), ("sketch", f"{sketch}-01-sz1")):
                (tmp_path / f"{part} {kind}").mkdir(exist_ok=True)
                Image.fromarray(pixels).convert("RGB").save(tmp_path / f"{part} {kind}" / f"{name}.png")
    dataset = read("cuhk", path=".")
    assert np.allclose([dataset.x.features, dataset.y.features], np.array([0.2, 0.4, 0.4, 0.2])[:, None])
    assert (dataset.queries, dataset.unseen_classes, dataset.features) == (("y",), True, "")
    assert np.array_equal(read_matrix("Training sketch", tmp_path, 31000)[0], dataset.y.features[:2])
    (tmp_path / "Testing sketch/f-039-01-sz1.png").unlink()
    with pytest.raises(InputError, match="has no sketch"):
        read("cuhk", path=".")


def test_voc2007_keeps_single_label_images(tmp_path, read):
    images = np.zeros(4, [(field, object) for field in ("gist", "taglist", "objectcount")])
    for row, (tags, objects) in enumerate([([1, 399, 1], [2, 2]), ([5], [0, 1]), ([], [19]), ([7], [])]):
        images[row] = np.full(512, row + 0.5), np.array(tags), np.bincount(np.array(objects, int), minlength=20)
    savemat(tmp_path / "train.mat", {"D1": images})
    savemat(tmp_path / "test.mat", {"D2": images})
    dataset = read("voc2007", path=".")
    assert dataset.x.features[:, 0].tolist() == [0.5, 2.5] * 2 and dataset.classes == ("3", "20")
    assert dataset.y.features[0, [0, 398]].tolist() == [2, 1] and dataset.y.features.sum() == 6
    assert dataset.features == ""


def test_hfb_holds_out_30_of_100_subjects(tmp_path):
    rng = np.random.default_rng(0)
    savemat(tmp_path / "h.mat", {"V": rng.random((9, 400)), "N": rng.random((9, 400)), "id": np.arange(400) // 4})
    spec = DatasetSpec(source="hfb", views={"vis": "h.mat:V", "nir": "h.mat:N"}, labels="h.mat:id", unpaired=[2, 4])
    (dataset,) = load("hfb", spec, tmp_path)
    ((split,),) = splits(dataset, spec, 0, 1)
    assert [len(rows) for rows in (split.train.x, split.train.y, split.test.x)] == [140, 280, 120]
    assert not set(dataset.x.labels[split.train.y]) & set(dataset.x.labels[split.test.x])


def test_ixmas_leaves_each_action_out(tmp_path):
    cameras = {f"cam{n}": np.random.default_rng(n).random((66, 5)) for n in range(3)}
    np.savez(tmp_path / "i.npz", action=np.arange(66) % 11, actor=np.arange(66) // 11, **cameras)
    views = {name: f"i.npz:{name}" for name in cameras}
    spec = DatasetSpec(source="ixmas", views=views, labels="i.npz:action", groups="i.npz:actor")
    datasets = load("i", spec, tmp_path)
    (repeat,) = splits(datasets[0], spec, 0, 1)
    assert (len(datasets), len({split.name for split in repeat})) == (3, 11)
    for action, split in enumerate(repeat):
        assert split.test.x.tolist() == list(range(action, 66, 11))
        assert (len(np.union1d(split.train.x, split.test.x)), len(split.train.x), len(split.gallery.y)) == (66, 60, 66)


def test_a_missing_source_says_how_to_get_it(read):
    with pytest.raises(InputError, match="xmsearch datasets fetch wiki"):
        read("wiki", path="nowhere")


@pytest.mark.parametrize("source", ["hfb", "ixmas"])
def test_test_classes_stay_unseen_under_another_fraction(source):
    views = dict(zip("ab", np.random.default_rng(0).random((2, 60, 5)), strict=True))
    labels, actors = np.arange(60) % 10, np.arange(60) // 10 if source == "ixmas" else None
    spec = DatasetSpec(source=source, views=views, labels=labels, groups=actors, split={"test_fraction": 0.4})
    ((split,),) = splits(load("d", spec, Path())[0], spec, 0, 1)
    assert len(set(labels[split.test.x]) - set(labels[split.train.x])) == 4


@pytest.mark.parametrize(("entry", "n_texts"), [({"pool": True}, 1000), ({"relevant": "item"}, 4998)])
def test_the_real_pascal_sentence(data_dir, read, entry, n_texts):
    dataset = read("pascal-sentence", encoder={"image": ["hog", "mine.py:encode"]}, **entry)
    ((split,),) = splits(dataset, DatasetSpec(source="pascal-sentence", **entry), 0, 1)
    assert (len(dataset.y), len(dataset.classes), len(split.train.x), len(split.test.x)) == (n_texts, 20, 800, 200)
    assert (dataset.x.encoders, dataset.y.encoders) == (("hog", "mine.py:encode"), ("tfidf",))


def test_qmul_pairs_sketches_with_edge_maps(tmp_path, read):
    rng, saved = np.random.default_rng(0), {}
    for name in SOURCES["qmul"].contents:
        saved[name] = rng.integers(256, size=(5 if "train" in name else 3, 16, 16), dtype=np.uint8)
        savemat(tmp_path / name, {"data": saved[name]})
    dataset = read("qmul", path=".", subset="chairs")
    assert (dataset.queries, dataset.relevant, dataset.fixed_split.test.y.tolist()) == (("y",), "item", [5, 6, 7])
    assert np.array_equal(dataset.x.features.values[6], saved["chairs_edge_db_test.mat"][1])
    assert np.array_equal(dataset.y.features.values[4], saved["chairs_sketch_db_train.mat"][4])


def test_multi30k_has_its_own_validation_set(tmp_path, read):
    for name in SOURCES["multi30k"].contents:
        (tmp_path / name).write_bytes(gzip.compress("".join(f"{name}, Zeile {n}\n" for n in range(4)).encode()))
    dataset = read("multi30k", path=".")
    assert dataset.y.features[dataset.fixed_split.validation.y].values == [f"val.de.gz, Zeile {n}" for n in range(4)]


def test_the_real_multi30k_keeps_every_pair(data_dir, read):
    split = read("multi30k").fixed_split
    assert [len(rows.y) for rows in (split.train, split.validation, split.test)] == [30014, 1014, 1000]
