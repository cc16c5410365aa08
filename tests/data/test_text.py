import numpy as np
import pandas as pd
import pytest

from xmsearch.core.errors import InputError
from xmsearch.data.loading import read_matrix

NAMES = list("abcdef")
SAVES = {
    "plain": lambda frame: frame.to_csv(index=False),
    "no header": lambda frame: frame.to_csv(index=False, header=False),
    "index": lambda frame: frame.to_csv(),
    "index twice": lambda frame: frame.reset_index(names="Unnamed: 0").to_csv(),
    "index, no header": lambda frame: frame.to_csv(header=False),
    "shuffled index": lambda frame: frame.set_axis(np.arange(30) * 7 % 30).to_csv(header=False),
    "numeric header": lambda frame: frame.set_axis(range(6), axis=1).to_csv(index=False),
    "both": lambda frame: frame.set_axis(range(6), axis=1).to_csv(),
    "german": lambda frame: frame.to_csv(index=False, sep=";", decimal=","),
    "quoted commas": lambda frame: frame.to_csv(index=False, decimal=","),
    "spaces and commas": lambda frame: frame.to_csv(index=False, header=False, sep=" ", decimal=","),
    "tabs": lambda frame: frame.to_csv(index=False, sep="\t"),
    "aligned": lambda frame: frame.to_csv(index=False, sep=" ").replace(" ", " \t  "),
    "padded": lambda frame: frame.to_csv(index=False).replace(",", ", "),
    "windows": lambda frame: "\ufeff" + frame.to_csv(index=False, lineterminator="\r\n"),
    "title": lambda frame: "Données, 2024\nExport,,,,,\n,,,,,\n" + frame.to_csv(index=False) + "\n,,,,,\n",
    "excel hint": lambda frame: "sep=;\n" + frame.to_csv(index=False, sep=";"),
    "trailing": lambda frame: frame.to_csv(index=False, header=False).replace("\n", ",\n"),
    "savetxt": lambda frame: "# " + frame.to_csv(index=False, sep=" "),
    "R": lambda frame: frame.set_axis(range(1, 31)).to_csv(sep=" ").lstrip(),
    "transposed": lambda frame: frame.T.to_csv(),
    "transposed, bare": lambda frame: frame.T.to_csv(index=False, header=False),
}


@pytest.fixture
def table(tmp_path, read, xyl):
    def table(text, labels="l.npy", **options):
        (tmp_path / "x.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read(views={"x": {"file": "x.csv", **options}, "y": "y.npy"}, labels=labels)

    return table


@pytest.fixture
def frame(xyl):
    return pd.DataFrame(xyl[0], columns=NAMES)


@pytest.mark.parametrize("save", SAVES)
def test_resaves_read_to_the_last_bit(table, frame, save):
    assert np.array_equal(table(SAVES[save](frame)).x.features, frame.to_numpy())


@pytest.mark.parametrize("save", ["index", "index, no header", "numeric header", "title", "transposed"])
def test_what_is_set_aside_is_noted(table, frame, save):
    assert table(SAVES[save](frame)).notes


def test_other_encodings_need_the_option(table, frame):
    text = frame.rename(columns={"a": "é"}).to_csv(index=False).encode("cp1252")
    with pytest.raises(InputError, match="`encoding:`"):
        table(text)
    assert table(text, encoding="cp1252", columns=["é"]).x.features.shape == (30, 1)


@pytest.mark.parametrize(
    ("cell", "message"),
    [("", "line 5, column 'c' is NaN"), ("inf", "infinite"), ("oops", "line 5.*'oops'"), ("1,2", "line 5 has 7")],
)
def test_a_bad_cell_is_located(table, frame, cell, message):
    with pytest.raises(InputError, match=f"x.csv.*{message}"):
        table(frame.to_csv(index=False).replace(repr(float(frame.c[3])), cell))


def test_a_spreadsheet_s_errors_and_totals_are_not_passed_over(table, frame):
    with pytest.raises(InputError, match="line 1, column 1 holds '#DIV/0!'"):
        table(frame.to_csv(index=False, header=False).replace(repr(float(frame.a[0])), "#DIV/0!"))
    with pytest.raises(InputError, match="line 31 is a summary"):
        table(frame.rename(index={29: "Total"}).to_csv())


def test_truncation(table, frame):
    with pytest.raises(InputError, match="truncated"):
        table(frame.to_csv(index=False)[:-50])


def test_ambiguous_numbers_need_the_option(table):
    text = "a;b\n" + "".join(f"1,{row + 100};2,{300 - row}\n" for row in range(30))
    with pytest.raises(InputError, match="`decimal:"):
        table(text)
    assert table(text, decimal=",").x.features[0].tolist() == [1.1, 2.3]


def test_a_header_of_other_numbers_needs_the_option(table, frame):
    text = frame.set_axis([400, 410, 430, 500, 510, 700], axis=1).to_csv(index=False)
    with pytest.raises(InputError, match="`header: true`"):
        table(text)
    assert np.array_equal(table(text, header=True).x.features, frame)


def test_an_unnamed_id_column_needs_the_option(table, frame):
    text = frame.set_axis(np.arange(30) * 13 + 1000).to_csv(header=False)
    with pytest.raises(InputError, match="like an id"):
        table(text)
    assert np.array_equal(table(text, drop=1).x.features, frame)


@pytest.mark.parametrize("name", ["label", "g"])
def test_a_label_column_never_stays_among_the_features(table, frame, xyl, name):
    text = frame.assign(**{name: 5 - xyl[2]}).to_csv(index=False)
    with pytest.raises(InputError, match="drop:"):
        table(text)
    for dataset in (table(text, labels=f"x.csv:{name}"), table(text, labels=None, label=-1)):
        assert np.array_equal(dataset.x.features, frame)
        assert np.array_equal(dataset.y.labels, 2 - xyl[2])
    assert table(text, columns="all").x.features.shape == (30, 7)


def test_coded_labels_never_stay_among_the_features(table, frame, xyl):
    with pytest.raises(InputError, match=r"drop: \[7, 8, 9\]"):
        table(frame.join(pd.get_dummies(xyl[2], prefix="is")).to_csv(index=False))
    with pytest.raises(InputError, match="column 7 looks like labels"):
        table(frame.assign(g=xyl[2]).to_csv(index=False, header=False), labels=None)


def test_one_column_with_decimal_commas_needs_the_option(table, frame):
    text = frame[["a"]].round(2).to_csv(index=False, sep=";", decimal=",")
    with pytest.raises(InputError, match="`separator:"):
        table(text)
    assert np.array_equal(table(text, separator=";").x.features, frame[["a"]].round(2))


def test_columns_by_range_and_pattern(table, frame):
    text = frame.rename(columns={"e": "f1", "f": "f2"}).to_csv(index=False)
    assert np.array_equal(table(text, columns=["b..c", "f*", 1]).x.features, frame[list("bcefa")])
    with pytest.raises(InputError, match="count from 1"):
        table(text, columns=[0])


@pytest.mark.parametrize("name", [None, "label", "species"])
@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("classes", [(0, 1, 2), ("big cat", "dog", "é")])
def test_label_files_as_pandas_saves_them(tmp_path, read, xyl, name, index, classes):
    pd.Series(np.array(classes)[xyl[2]], name=name).to_csv(tmp_path / "l.csv", index=index)
    dataset = read(views={"x": "x.npy", "y": "y.npy"}, labels="l.csv")
    assert np.array_equal(dataset.x.labels, xyl[2])
    assert dataset.classes == tuple(map(str, classes))


def test_lists_of_labels(tmp_path, read, xyl):
    (tmp_path / "l.txt").write_text("tags\n" + "a\nb\na;b\n" * 10)
    with pytest.raises(InputError, match="label_separator"):
        read(views={"x": "x.npy", "y": "y.npy"}, labels="l.txt")
    dataset = read(views={"x": "x.npy", "y": "y.npy"}, labels={"file": "l.txt", "label_separator": ";"})
    assert dataset.x.labels[:3].tolist() == [[True, False], [False, True], [True, True]]


def test_parquet_with_vectors_and_an_index(tmp_path, read, xyl):
    x, _, labels = xyl
    frame = pd.DataFrame({"vector": list(x), "label": pd.Categorical(labels.astype(str))}, index=np.arange(30) ** 2)
    frame.to_parquet(tmp_path / "x.parquet")
    dataset = read(views={"x": "x.parquet", "y": "y.npy"}, labels="x.parquet:label")
    assert np.array_equal(dataset.x.features, x)
    assert np.array_equal(dataset.x.labels, labels)


def save_with_missing(path, values, *rows, **options):
    frame = pd.DataFrame(values).add_prefix("f")
    frame.iloc[list(rows)] = np.nan
    frame.to_csv(path, index=False, **options)


@pytest.mark.parametrize("rows", [(3, 20), (0, 29), (3, 3), (0, 0), (29, 29)])
@pytest.mark.parametrize("options", [{}, {"header": False}, {"sep": "\t"}])
def test_a_missing_sample_never_shifts_the_others(tmp_path, read, xyl, rows, options):
    for name, values, row in zip("xy", xyl, rows, strict=False):
        save_with_missing(tmp_path / f"{name}.csv", values, row, **options)
    (tmp_path / "l.txt").write_text("\n".join(map(str, np.sort(xyl[2]))))  # its first line, 0, could be a header
    for labels in ("l.txt", "l.npy", None) if rows[0] != rows[1] else ("l.txt", "l.npy"):
        with pytest.raises(InputError, match=rf"x.csv: line {rows[0] + 1 + options.get('header', True)} is empty"):
            read(views={"x": "x.csv", "y": "y.csv"}, labels=labels)


@pytest.mark.parametrize("blank", ["", ",,,", "  "])
def test_blank_lines_that_shift_nothing_are_harmless(tmp_path, read, xyl, blank):
    for name, values, place in zip("xyl", xyl, (3, 20, None), strict=True):
        lines = pd.DataFrame(values).add_prefix("f").to_csv(index=False).splitlines()
        lines.insert(place or len(lines), blank if place else "")
        (tmp_path / f"{name}.csv").write_text("\n".join(lines) + "\n\n")
    dataset = read(views={"x": "x.csv", "y": "y.csv"}, labels="l.csv")
    assert all(map(np.array_equal, (dataset.x.features, dataset.y.features, dataset.x.labels), xyl))


def test_a_missing_label_keeps_its_place(tmp_path, read, xyl):
    save_with_missing(tmp_path / "l.csv", xyl[2].astype(float), 4)
    entry = {"views": {"x": "x.npy", "y": "y.npy"}, "labels": "l.csv"}
    with pytest.raises(InputError, match="line 6"):
        read(**entry)
    assert np.array_equal(read(**entry, skip_unlabelled=True).x.features, np.delete(xyl[0], 4, axis=0))


@pytest.mark.parametrize("classes", [np.random.default_rng(0).normal(size=(3, 5)), np.eye(3)])
def test_a_view_may_describe_classes(tmp_path, read, xyl, classes):
    np.save(tmp_path / "y.npy", classes[xyl[2]])
    dataset = read(views={"x": "x.npy", "y": "y.npy"}, labels="l.npy")
    assert np.array_equal(dataset.y.features, classes[xyl[2]])
    assert any("constant within each class" in note for note in dataset.notes)


def test_every_copy_of_the_labels_is_named_at_once(table, frame, xyl):
    with pytest.raises(InputError, match=r"drop: \[7, 8\]"):
        table(frame.assign(g=xyl[2], h=xyl[2] / 7).to_csv(index=False))


def test_views_with_their_own_labels_do_not_slide_within_a_class(tmp_path, read, xyl):
    for name, values, row in zip("xy", xyl, (1, 7), strict=False):
        save_with_missing(tmp_path / f"{name}.csv", np.column_stack([values, np.sort(xyl[2])]), row)
    with pytest.raises(InputError, match="line 3 is empty"):
        read(views={name: {"file": f"{name}.csv", "label": -1} for name in "xy"})


@pytest.mark.parametrize("text", ["P1 3 4 \nP2 5 6\nP3 7 9\n", "FEA1,FEA2\n3,4\n5,6\n7,9\n"])
def test_a_table_may_start_like_another_format(tmp_path, text):
    (tmp_path / "t.txt").write_text(text)
    assert read_matrix("t.txt", tmp_path)[0].tolist() == [[3, 4], [5, 6], [7, 9]]
