import h5py
import numpy as np
import pytest
import scipy.io
from PIL import Image
from scipy import sparse

from xmsearch.core.errors import InputError
from xmsearch.data.loading import read_matrix


def cell(*values):
    return np.fromiter(values, dtype=object)


def save_v73(path, variables):
    """The layout that MATLAB writes: a header, reversed axes, and references for cells and struct arrays."""

    def references(group, name, values):
        nodes = [put(file.require_group("#refs#"), f"{group.name}{name}{at}".replace("/", ""), value).ref
                 for at, value in enumerate(values)]  # fmt: skip
        return group.create_dataset(name, data=np.array(nodes, dtype=h5py.ref_dtype)[:, None])

    def put(group, name, value):
        if isinstance(value, dict):
            node, kind = group.create_group(name), "struct"
            for key, item in value.items():
                references(node, key, item) if isinstance(item, list) else put(node, key, item)
        elif isinstance(value, str):
            node, kind = group.create_dataset(name, data=np.array([[ord(c)] for c in value], "u2")), "char"
        elif sparse.issparse(value):
            node, kind = group.create_group(name), "double"
            node.attrs["MATLAB_sparse"] = value.shape[0]
            node.update(data=value.data, ir=value.indices.astype("u8"), jc=value.indptr.astype("u8"))
        elif value.dtype == object:
            node, kind = references(group, name, value), "cell"
        else:
            node, kind = group.create_dataset(name, data=np.atleast_2d(value).T), "double"
        node.attrs["MATLAB_class"] = np.bytes_(kind)
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.fixture(params=[scipy.io.savemat, save_v73], ids=["v5", "v7.3"])
def save(request, tmp_path):
    return lambda **variables: request.param(tmp_path / "d.mat", variables)


def test_cells_structs_sparse_and_text(save, read, xyl):
    x, y, labels = xyl
    names = cell(*(["ant", "bé", "cow"][label] for label in labels))
    save(data={"X": cell(x.T, sparse.csc_array(y)), "more": {"y": names}})
    dataset = read(views={"x": "d.mat:data.X{1}", "y": "d.mat:data.X{1,2}"}, labels="d.mat:data.more.y")
    assert np.array_equal(dataset.x.features, x) and dataset.x.features.flags.c_contiguous
    assert np.array_equal(dataset.y.features.toarray(), y)
    assert np.array_equal(dataset.x.labels, labels) and dataset.classes == ("ant", "bé", "cow")


def test_a_v73_struct_array(tmp_path, xyl):
    save_v73(tmp_path / "d.mat", {"D": {"gist": list(xyl[0]), "other": list(xyl[1])}})
    assert np.array_equal(read_matrix("d.mat:D.gist", tmp_path)[0], xyl[0])


def test_a_square_matrix_needs_the_option(save, read, xyl):
    square = np.random.default_rng(1).normal(size=(30, 30))
    save(X=square)
    with pytest.raises(InputError, match="`samples: rows`"):
        read(views={"x": "d.mat:X", "y": "y.npy"}, labels="l.npy")
    for samples, expected in (("rows", square), ("columns", square.T)):
        assert np.array_equal(
            read(views={"x": {"file": "d.mat", "samples": samples}, "y": "y.npy"}).x.features, expected
        )


def test_equal_widths_do_not_pass_for_a_sample_count(save, read, xyl):
    save(X=xyl[0], Y=xyl[0][:20], Z=xyl[0] + 1)
    for other in "YZ":
        with pytest.raises(InputError, match="`samples: columns`"):
            read(views={"x": "d.mat:X", "y": f"d.mat:{other}"})


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("d.mat:Z", r"unknown variable 'Z'.*valid: S, X"),
        ("d.mat", "holds S, X"),
        ("d.mat:X", r"pick one of d.mat:X\{1\}, d.mat:X\{2\}"),
        ("d.mat:X{0}", "count from 1"),
        ("d.mat:S.nam", "did you mean 'name'"),
        ("d.matt:X", "did you mean 'd.mat'"),
    ],
)
def test_wrong_references(save, tmp_path, xyl, reference, message):
    save(S={"name": xyl[0]}, X=cell(*xyl[:2]))
    with pytest.raises(InputError, match=message):
        read_matrix(reference, tmp_path)


@pytest.mark.parametrize("name", ["d.mat", "x.npy", "d.npz"])
@pytest.mark.parametrize("kept", [0.01, 0.2, 0.9])
def test_truncated_files(save, tmp_path, xyl, name, kept):
    save(X=xyl[0])
    np.savez(tmp_path / "d.npz", X=xyl[0])
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(len(content) * kept)])
    with pytest.raises(InputError, match=f"{name} is truncated"):
        read_matrix(name, tmp_path)


def test_a_file_is_read_once(tmp_path, read, xyl, monkeypatch):
    scipy.io.savemat(tmp_path / "d.mat", dict(zip("XYL", xyl, strict=True)))
    calls, loadmat = [], scipy.io.loadmat
    monkeypatch.setattr(scipy.io, "loadmat", lambda file: calls.append(file) or loadmat(file))
    read(views={"x": "d.mat:X", "y": "d.mat:Y"}, labels="d.mat:L")
    assert len(calls) == 1


def test_no_pickle_is_loaded(tmp_path, xyl):
    np.savez(tmp_path / "d.npz", good=xyl[0], bad=cell({}, []))
    (tmp_path / "d.pkl").write_bytes(b"\x80\x04N.")
    for reference in ("d.npz:bad", "d.pkl"):
        with pytest.raises(InputError, match="pickle"):
            read_matrix(reference, tmp_path)
    assert np.array_equal(read_matrix("d.npz:good", tmp_path)[0], xyl[0])


def test_sparse_integers_become_floats(tmp_path):
    counts = np.random.default_rng(0).integers(200, 256, (8, 3), dtype=np.uint8)
    sparse.save_npz(tmp_path / "s.npz", sparse.coo_array(counts))
    features = read_matrix("s.npz", tmp_path)[0].toarray()
    assert np.array_equal(features * features, counts.astype(int) ** 2)


def test_a_model_s_width_settles_the_layout(tmp_path, xyl):
    x = xyl[0]
    np.save(tmp_path / "t.npy", x.T)
    np.save(tmp_path / "one.npy", x[0])
    (tmp_path / "q.csv").write_text("id,a,b,label\nq1,0.5,2,cat\nq2,1,3,cat\n")
    assert np.array_equal(read_matrix("t.npy", tmp_path, 6)[0], x)
    assert np.array_equal(read_matrix("one.npy", tmp_path, 6)[0], x[:1])
    features, ids = read_matrix("q.csv", tmp_path, 2)
    assert (features.tolist(), ids) == ([[0.5, 2], [1, 3]], ["q1", "q2"])
    with pytest.raises(InputError, match="6 features, but the model takes 5"):
        read_matrix("x.npy", tmp_path, 5)


def test_image_folders(tmp_path, read):
    rng = np.random.default_rng(0)
    for view in "ab":
        for number in range(12):
            folder = tmp_path / view / f"s{number % 3}"
            folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(rng.integers(0, 256, (9 + number, 7), dtype=np.uint8)).save(folder / f"{number}.png")
    with pytest.raises(InputError, match="`size:`"):
        read(views={"a": "a", "b": "b"})
    dataset = read(views={view: {"file": view, "size": 4} for view in "ab"}, labels="a", id="name")
    features, names = read_matrix("b", tmp_path, 16)
    assert np.array_equal(features, dataset.y.features)
    assert names[:5] == ["s0/0.png", "s0/3.png", "s0/6.png", "s0/9.png", "s1/1.png"]
    assert dataset.y.labels.tolist() == [0] * 4 + [1] * 4 + [2] * 4


def test_deep_images_are_not_clipped(tmp_path):
    Image.fromarray(np.array([[0, 300, 65535]], dtype=np.uint16)).save(tmp_path / "a.png")
    assert np.allclose(read_matrix("a.png", tmp_path)[0], [[0, 300 / 65535, 1]])
