"""Each format, written by its own library and read back."""

import bz2
import gzip
import json

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from safetensors.numpy import save_file
from scipy import sparse

from xmsearch.core.errors import InputError
from xmsearch.data.loading import read_matrix

CELLS = [f"cell{row}" for row in range(30)]


@pytest.fixture
def counts():
    return np.random.default_rng(0).poisson(0.7, (30, 8))


@pytest.fixture
def frame(xyl):
    return pd.DataFrame(xyl[0], columns=list("abcdef"))


@pytest.mark.parametrize(("name", "compress"), [("x.csv.gz", gzip), ("x.csv", gzip), ("x.csv.bz2", bz2)])
def test_compressed_tables(tmp_path, frame, name, compress):
    (tmp_path / name).write_bytes(compress.compress(frame.set_axis(CELLS).to_csv().encode()))
    features, ids = read_matrix(name, tmp_path)
    assert np.array_equal(features, frame) and ids == CELLS


@pytest.mark.parametrize("name", ["c.mtx", "c.txt", "c.mtx.gz"])
def test_matrix_market_is_a_sparse_matrix_under_any_name(tmp_path, read, xyl, counts, name):
    scipy.io.mmwrite(tmp_path / "m.mtx", sparse.coo_array(counts.T))
    content = (tmp_path / "m.mtx").read_bytes()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    features = read(views={"x": name, "y": "y.npy"}, labels="l.npy").x.features
    assert isinstance(features, sparse.csr_array) and np.array_equal(features.toarray(), counts)


def test_a_wide_sparse_matrix_is_never_made_dense(tmp_path, read):
    wide = sparse.csr_array((np.arange(1.0, 3001), (np.arange(3000), np.arange(3000) * 300)), shape=(3000, 900_000))
    sparse.save_npz(tmp_path / "wide.npz", wide)  # dense, it would pass the limit
    assert (read_matrix("wide.npz", tmp_path)[0] != wide).nnz == 0


def test_a_nan_in_a_sparse_matrix_is_located(tmp_path, counts):
    counts = counts.astype(float)
    counts[4, 2] = np.nan
    sparse.save_npz(tmp_path / "s.npz", sparse.csc_array(counts))
    with pytest.raises(InputError, match="row 5, column 3 is NaN"):
        read_matrix("s.npz", tmp_path)


@pytest.mark.parametrize("name", ["x.arff", "x.txt"])
@pytest.mark.parametrize("width", [3, 45])
def test_arff(tmp_path, read, xyl, name, width):
    x, classes = np.random.default_rng(0).normal(size=(30, width)), np.array(["ant", "bé", "cow"])[xyl[2]]
    header = ["% made up", "@RELATION toy", *(f"@attribute f{at} numeric" for at in range(width))]
    rows = [",".join([*map(repr, row.tolist()), label]) for row, label in zip(x, classes, strict=True)]
    (tmp_path / name).write_text("\n".join([*header, "@attribute class {ant,bé,cow}", "@data", *rows]), "utf-8")
    dataset = read(views={"x": {"file": name, "label": "class"}, "y": "y.npy"})
    assert np.array_equal(dataset.x.features, x)
    assert np.array_equal(np.array(dataset.classes)[dataset.x.labels], classes)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("1 1:0.5 7:1\n-1 2:0.25 3:1\n", "LIBSVM"),
        ("# Created by Octave 9\n# name: S\n# type: sparse matrix\n1 1 2\n2 1 3\n", "Octave"),
        ('<?xml version="1.0"?>\n<a>1</a>\n<a>2</a>', "XML"),
        ("P2\n2 2\n255\n1 2\n3 4\n", "a picture"),
        ("@relation r\n@attribute a numeric\n@data\n{0 1}\n", "ARFF with sparse rows"),
        ('{"a": [1, 2], "b": [3, 4]}\n{"a": [1', "line 2 is not valid JSON"),
        ("%PDF-1.4\n1 0 obj\n", "PDF"),
    ],
)
def test_no_other_format_passes_as_a_table(tmp_path, text, said):
    (tmp_path / "x.txt").write_text(text)
    with pytest.raises(InputError, match=said):
        read_matrix("x.txt", tmp_path)


def test_a_long_table_is_named(tmp_path, read, frame):
    frame.assign(sample=CELLS).melt("sample").to_csv(tmp_path / "long.csv", index=False)
    with pytest.raises(InputError, match="long form, with one value for each sample and variable"):
        read(views={"x": "long.csv", "y": "long.csv"})


def test_10x_counts_have_cells_as_rows_and_a_part_for_each_type(tmp_path, read, xyl, counts):
    stored = sparse.csc_array(counts.T)
    with h5py.File(tmp_path / "c.h5", "w") as file:
        group = file.create_group("matrix")
        group.update(data=stored.data, indices=stored.indices, indptr=stored.indptr, shape=stored.shape)
        group["barcodes"] = np.array(CELLS, "S")
        group["features/name"] = np.array(list("abcdefgh"), "S")
        group["features/feature_type"] = np.array(["Gene Expression"] * 5 + ["Peaks"] * 3, "S")
    for options in ({}, {"samples": "columns"}):
        whole = read(views={"x": {"file": "c.h5:matrix", **options}, "y": "y.npy"})
        assert np.array_equal(whole.x.features.toarray(), counts)
    parts = read(views={"x": "c.h5:Gene_Expression", "y": "c.h5:Peaks"})
    assert np.array_equal(parts.y.features.toarray(), counts[:, 5:]) and parts.x.columns == tuple("abcde")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_h5ad_files_are_joined_on_their_cells(tmp_path, read, xyl, counts, form):
    anndata = pytest.importorskip("anndata")
    with pd.option_context("future.infer_string", False):
        obs = pd.DataFrame({"cell.type": pd.Categorical(np.array(["B", "NK", "T"])[xyl[2]])}, index=CELLS)
        anndata.AnnData(form(counts), obs).write_h5ad(tmp_path / "rna.h5ad")
        other = anndata.AnnData(xyl[0][::-1], obs[::-1], obsm={"X_pca": xyl[1][::-1]})
        other.write_h5ad(tmp_path / "adt.h5ad")
    dataset = read(views={"x": "rna.h5ad", "y": "adt.h5ad:obsm.X_pca"}, labels="adt.h5ad:obs.cell.type", id=1)
    assert sparse.issparse(dataset.x.features) == (form is not np.asarray)
    assert np.array_equal(sparse.csr_array(dataset.x.features).toarray(), counts)
    assert np.array_equal(dataset.y.features[np.argsort(dataset.y.items)], xyl[1])
    assert np.array_equal(dataset.x.labels, xyl[2])


def test_workbooks(tmp_path, read, xyl, frame):
    frame = frame.round(8)
    frame.assign(label=xyl[2]).to_excel(tmp_path / "one.xlsx", index=False, startrow=2, startcol=1)
    dataset = read(views={"x": "one.xlsx", "y": "y.npy"}, labels="one.xlsx:label")
    assert np.array_equal(dataset.x.features, frame) and np.array_equal(dataset.x.labels, xyl[2])
    with pd.ExcelWriter(tmp_path / "two.xlsx") as writer:
        frame.to_excel(writer, sheet_name="RNA counts")
        (-frame).assign(kind=xyl[2]).to_excel(writer, sheet_name="other")
    dataset = read(views={"x": "two.xlsx:RNA counts", "y": "two.xlsx:other"}, labels="two.xlsx:other:kind")
    assert np.array_equal(dataset.x.features, frame) and np.array_equal(dataset.y.features, -frame)
    with pytest.raises(InputError, match="has the sheets"):
        read_matrix("two.xlsx", tmp_path)


@pytest.mark.parametrize("name", ["x.jsonl", "x.json"])
@pytest.mark.parametrize("as_lines", [True, False])
def test_json_records(tmp_path, xyl, name, as_lines):
    records = [{"id": cell, "vector": row.tolist()} for cell, row in zip(CELLS, xyl[0], strict=True)]
    (tmp_path / name).write_text("\n".join(map(json.dumps, records)) if as_lines else json.dumps(records, indent=1))
    features, ids = read_matrix(name, tmp_path)
    assert np.array_equal(features, xyl[0]) and ids == CELLS


def test_safetensors(tmp_path, xyl):
    save_file({"image.features": xyl[0].astype(np.float16), "text": xyl[1]}, tmp_path / "d.safetensors")
    assert np.array_equal(read_matrix("d.safetensors:image.features", tmp_path)[0], xyl[0].astype(np.float16))
    header = json.dumps({"b": {"dtype": "BF16", "shape": [2, 2], "data_offsets": [0, 8]}}).encode()
    values = np.array([0x3F80, 0xC000, 0x3F00, 0], "<u2").tobytes()
    (tmp_path / "b.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + values)
    assert read_matrix("b.safetensors", tmp_path)[0].tolist() == [[1, -2], [0.5, 0]]


@pytest.mark.parametrize("stray", [b"\n", b"\0" * 200, b"<html>appended by a server</html>"])
def test_stray_bytes_after_a_mat_file(tmp_path, read, xyl, stray):
    scipy.io.savemat(tmp_path / "d.mat", {"X": xyl[0]}, do_compression=True)
    with (tmp_path / "d.mat").open("ab") as stream:
        stream.write(stray)
    dataset = read(views={"x": "d.mat:X", "y": "y.npy"})
    assert np.array_equal(dataset.x.features, xyl[0])
    assert any(f"{len(stray)} stray bytes" in note for note in dataset.notes)


def test_lack_of_memory_is_not_called_damage(tmp_path, xyl, monkeypatch):
    def read_array(*_, **__):
        raise MemoryError("Unable to allocate 74.5 GiB")

    monkeypatch.setattr(np.lib.format, "read_array", read_array)
    with pytest.raises(InputError, match=r"not enough memory to read .*x.npy \(Unable to allocate 74.5 GiB"):
        read_matrix("x.npy", tmp_path)


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        np.ndarray.tolist,
        pd.DataFrame,
        lambda x: x.astype(object),
        lambda x: pd.DataFrame(x, index=CELLS).add_prefix("f"),
        lambda x: pd.DataFrame(x, index=np.arange(30) ** 2).astype("Float64"),
        lambda x: pd.DataFrame({"id": CELLS, "vector": list(x)}),
    ],
)
@pytest.mark.parametrize("labels", [np.asarray, list, pd.Series, pd.Categorical, lambda y: [f"c{n}" for n in y]])
def test_values_in_memory(read, xyl, form, labels):
    dataset = read(views={"x": form(xyl[0]), "y": sparse.coo_matrix(xyl[1])}, labels=labels(xyl[2]))
    assert np.array_equal(dataset.x.features, xyl[0]) and np.array_equal(dataset.y.features.toarray(), xyl[1])
    assert np.array_equal(dataset.x.labels, xyl[2])


def test_frames_whose_indices_disagree_are_not_paired_by_position(read, xyl):
    x, y = (pd.DataFrame(values, index=CELLS) for values in xyl[:2])
    with pytest.raises(InputError, match="`id:`"):
        read(views={"x": x, "y": y[::-1]})


def test_a_missing_label_in_a_list_is_no_class(read, xyl):
    with pytest.raises(InputError, match="row 3"):
        read(views={"x": xyl[0], "y": xyl[1]}, labels=["a", "b", float("nan"), *["a", "b", "b"] * 9])
