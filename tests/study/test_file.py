"""Mistakes in a study file are found before any work starts."""

import pytest

from tests.toy import GIVEN, TOY, write_study
from xmsearch import InputError
from xmsearch.study.file import read_study
from xmsearch.study.plan import make_plan
from xmsearch.study.shipped import shipped

CLEAN = """\
name: étude
repeats: 2
search: {trials: 5}
datasets:
  digits: {source: mfeat, views: [fou, kar]}
methods:
  gcdl1:
    params: {gamma: 1e-3}
    search:
      n_atoms: {low: 8, high: 16}
"""


def plan_of(folder, content):
    (folder / "s.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
    return make_plan(read_study(folder / "s.yaml"))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("repeats", "repeets", "line 2: repeets: unknown key 'repeets'; did you mean 'repeats'"),
        ("methods", "Methods", "line 6: Methods: unknown key 'Methods'; did you mean 'methods'"),
        ("trials", "trails", "line 3: search.trails: unknown key 'trails'; did you mean 'trials'"),
        ("views", "veiws", "datasets.digits.veiws: unknown key 'veiws'; did you mean 'views'"),
        ("mfeat", "mfaet", "did you mean 'mfeat'"),
        ("gcdl1", "gdcl1", "line 7: methods.gdcl1: unknown method 'gdcl1'; did you mean 'gcdl1'"),
        ("gamma", "gama", "line 8: methods.gcdl1.params.gama: unknown parameter 'gama'; did you mean 'gamma'"),
        ("n_atoms", "atoms", "line 10: methods.gcdl1.search.atoms: unknown parameter 'atoms'; did you mean 'n_atoms'"),
        ("high", "hihg", "did you mean 'high'"),
        ("low: 8", "low: 80", "`low` (80) must be below `high` (16)"),
        ("low: 8", "low: 0", "n_atoms"),
        ("low: 8", "low: 0, log: true", "must start above 0"),
        ("{low: 8, high: 16}", "8", "fixed values go under `params`"),
        ("1e-3", "0,001", "write decimals with a point"),
        (" {gamma: 1e-3}", "\n      gamma: 0,001", "has a decimal comma; write 0.001"),
        ("1e-3", "'0.001'", "without quotes"),
        ("gamma: 1e-3", "n_atoms: 9", "both fixed"),
        ("gamma: 1e-3", "measure: cosin", "did you mean 'cosine'"),
        ("gamma: 1e-3", "random_state: 1", "set `seed`"),
        ("gamma: 1e-3", "preprocess.unit: yes", "true or false"),
        ("repeats: 2", "repeats: 2\nrepeats: 3", "duplicate key"),
        ("repeats: 2", "repeats: 1000000", "less than or equal to 1000"),
        ("repeats: 2", "metrics: [mpa]", "did you mean 'map'"),
        ("  digits", "\tdigits", "not tabs"),
        ("étude", "../up", "cannot name a folder"),
        ("gcdl1:", "gcdl1:\n    datasets: [digit]", "did you mean 'digits'"),
        ("gcdl1:", "gcdl1:\n    use: missing.py:Mine", "missing.py does not exist"),
        ("gcdl1:", "gcdl1:\n    use: json:JSONDecoder", "must subclass xmsearch.Matcher"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, old, new, said):
    with pytest.raises(InputError) as caught:
        plan_of(tmp_path, CLEAN.replace(old, new))
    assert str(caught.value).startswith(str(tmp_path / "s.yaml"))
    assert said in str(caught.value) and "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "content",
    [CLEAN.encode("utf-8-sig"), CLEAN.replace("\n", "\r\n"), "# A title\n---\n" + CLEAN.replace("\n", "  \n\n")],
)
def test_resaving_changes_nothing(tmp_path, content):
    assert plan_of(tmp_path, content).manifest.cells == plan_of(tmp_path, CLEAN).manifest.cells


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named(tmp_path, encoding):
    with pytest.raises(InputError, match="not UTF-8"):
        plan_of(tmp_path, CLEAN.encode(encoding))


def test_impossible_combinations_are_explained(tmp_path):
    views = {"a": "d.npz:a_train", "b": "d.npz:b_test"}
    unpaired = {"source": "files", "views": views, "labels": {"a": "d.npz:labels_train", "b": "d.npz:labels_test"}}
    unlabelled = {"source": "files", "views": GIVEN["train"]["views"]}
    for dataset, method, metric, said in [
        (unpaired, TOY, "map", "needs pairs"),
        (unlabelled, "posterior", "map", "needs class labels"),
        (unlabelled, "cca", "svm_accuracy", "trains a classifier"),
    ]:
        study = write_study(tmp_path, datasets={"d": dataset}, methods={"m": {"use": method}}, metrics=[metric])
        with pytest.raises(InputError, match=said):
            make_plan(read_study(study))


def test_the_default_space_suits_the_data_and_what_is_fixed(tmp_path):
    methods = "methods:\n  free: {use: rlpls}\n  held: {use: rlpls, params: {kernel: rbf}}\n"
    methods += "  paper: {use: rlpls, published: true}"
    free, held, paper = plan_of(tmp_path, CLEAN[: CLEAN.index("methods")] + methods).manifest.cells
    assert "chi2" in free.spaces["0"]["kernel_x"].choices and "chi2" not in free.spaces["0"]["kernel_y"].choices
    assert not {"kernel_x", "kernel_y"} & held.spaces["0"].keys()
    assert [cell.as_published for cell in (free, held, paper)] == [False, False, True]


@pytest.mark.parametrize("name", shipped())
def test_shipped_studies_are_valid(name):
    from xmsearch.study.method import Method

    study = read_study(name)
    assert study.spec.name == name
    assert all(Method(method, study).fingerprint for method in study.spec.methods)
