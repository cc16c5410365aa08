"""Mistakes in a study file are found before any work starts."""

import json

import pytest

from tests.toy import GIVEN, TOY, write_study
from xmsearch import InputError
from xmsearch.study.file import read_study
from xmsearch.study.plan import load_methods, make_plan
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
    assert "auto" in free.spaces["0"]["kernel_x"].choices and "auto" not in free.spaces["0"]["kernel_y"].choices
    assert not {"kernel_x", "kernel_y"} & held.spaces["0"].keys()
    assert [cell.as_published for cell in (free, held, paper)] == [False, False, True]


@pytest.mark.parametrize(
    ("dataset", "method"),
    [
        ({"preprocess": {"pca": 20}}, {}),
        ({}, {"params": {"preprocess.sqrt": True}}),
        ({}, {"also_search": {"preprocess.x.standardize": [False, True]}}),
        ({}, {"hubness": True}),
    ],
)
def test_added_preprocessing_is_not_as_published(dataset, method):
    def as_published(dataset, method):
        datasets = {"d": {"source": "mfeat", "views": ["fou", "kar"]} | dataset}
        study = {"repeats": 1, "datasets": datasets, "methods": {"cca": {"published": True} | method}}
        return make_plan(read_study(study)).manifest.cells[0].as_published

    assert as_published({}, {}) and not as_published(dataset, method)


@pytest.mark.parametrize(
    ("metric", "scores", "said"),
    [
        ("rank1", {"gcdl1": {"average": 0.5}}, "unknown metric 'rank1'"),
        ("map", {"gcld1": {"average": 0.5}}, "did you mean 'gcdl1'"),
        ("map", {"GCDL1": {"average": 0.5}}, "did you mean 'gcdl1'"),
        ("map", {"gcdl1": {"fou_to_kr": 0.5}}, "did you mean 'fou_to_kar'"),
        ("map", {"gcdl1": {"average": 31.6}}, "write 0.316"),
    ],
)
def test_a_mistyped_name_among_published_scores_is_an_error(tmp_path, metric, scores, said):
    def study(metric, scores):
        table = {"source": "A paper", "dataset": "digits", "metric": metric, "scores": scores}
        return CLEAN + f"published: [{json.dumps(table)}]"

    assert plan_of(tmp_path, study("map", {"ACMR": {"average": 0.5}, "cca": {"fou_to_kar": 0.4}})).manifest.published
    with pytest.raises(InputError, match=said):
        plan_of(tmp_path, study(metric, scores))


def test_a_data_set_cannot_take_the_name_of_a_familys_pair():
    datasets = {"d": {"source": "mfeat", "views": ["fou", "kar", "zer"]}, "d/fou-kar": {"source": "mfeat"}}
    datasets["d/fou-kar"]["views"] = ["pix", "zer"]
    with pytest.raises(InputError, match="already gives a data set named 'd/fou-kar'"):
        make_plan(read_study({"datasets": datasets, "methods": ["cca"]}))


@pytest.mark.parametrize("name", shipped())
def test_shipped_studies_are_valid(name):
    study = read_study(name)
    assert study.spec.name == name
    if "dcca" in study.spec.methods:
        pytest.importorskip("torch")
    assert len(load_methods(study, {})) == len(study.spec.methods)
