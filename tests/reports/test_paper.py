import csv
import io
import subprocess

import numpy as np
import pytest

from tests.reports.reading import compiled, pdf_text
from tests.reports.records import add_method, dataset, family, full, record
from xmsearch.core.errors import InputError
from xmsearch.reports.paper import PaperTable, TableOptions
from xmsearch.reports.results import Results

SPREAD = np.array([-0.001, 0, 0.001])


def two_methods(name="wiki", metrics=("map",), **fields):
    study = record(dataset(name, **fields), name=f"on-{name}", metrics=metrics)
    add_method(study, "full", [[0.3 + step, 0.5 + step] for step in SPREAD], dataset=name)
    add_method(study, "less", [[0.2382 + step / 1000, 0.5 - step] for step in SPREAD], dataset=name)
    return study


def table(*studies, form="markdown", **options):
    return PaperTable(Results(studies), TableOptions(**options)).render(form)


def cells(*studies, **options):
    lines = [line for line in table(*studies, **options).splitlines() if line.startswith("|")]
    return [line.strip("| ").split(" | ") for line in [lines[0], *lines[2:]]]


def test_headings_fixed_decimals_and_marks():
    assert cells(two_methods()) == [
        ["Method", "wiki, MAP: image → text", "wiki, MAP: text → image", "wiki, MAP: average"],
        ["full", "**0.300 ± 0.001**", "**0.500 ± 0.001**", "**0.400 ± 0.001**"],
        ["less", "0.238 ± 0.000<sup>†</sup>", "**0.500 ± 0.001**", "0.369 ± 0.000<sup>†</sup>"],
    ]


def test_per_cent_leaves_a_rank_alone_and_the_lower_rank_is_bold():
    head, _, less = cells(two_methods(metrics=("recall@5", "median_rank")), percent=True, digits=1, std=False)
    assert head[1:3] == ["wiki, image → text: R@5 (%)", "wiki, image → text: MedR ↓"]
    assert less[1:3] == ["23.8<sup>†</sup>", "**0.2**"]


def test_against_gives_differences_and_tests_them():
    _, reference, less = cells(two_methods(), against="full")
    assert reference[1] == "0.300 ± 0.001"
    assert less[1:3] == ["-0.062<sup>\\*</sup>", "+0.000"]


def test_studies_share_a_methods_row_unless_they_share_the_data_set_too():
    assert [(row[0], len(row)) for row in cells(two_methods(), two_methods("voc"))[1:]] == [("full", 7), ("less", 7)]
    again = two_methods()
    again.manifest.name = "again"
    assert [row[0] for row in cells(two_methods(), again)[1::2]] == ["full (on-wiki)", "full (again)"]


def test_a_family_shows_each_view_as_the_query_or_one_pair():
    study = full(infos=family(), n_trials=0, sweeps=False)
    assert [title.split(": ")[1] for title in cells(study, metrics=["map"])[0][1:3]] == ["a → any", "b → any"]
    assert cells(study, metrics=["rank1"], datasets=["digits-a-c"])[0][2] == "digits-a-c, rank-1: c → a"


def test_csv_has_numbers_that_a_spreadsheet_reads_and_no_formula():
    head, _, less = csv.reader(io.StringIO(table(two_methods("=x"), form="csv", against="full")))
    assert head[1:4] == [f"'=x, MAP, image → text{end}" for end in ("", ", std", ", marks")]
    assert less[:4] == ["less", "-0.062", "", "*"]


def test_failed_runs_and_an_unfinished_study_show_in_the_table_itself():
    study = two_methods()
    study.state = "stopped"
    add_method(study, "flaky", [0.1, "no", 0.1])
    visible = [line for line in table(study, form="latex").splitlines() if not line.startswith("%")]
    assert all(any(text in line for line in visible) for text in (r"\S{}}", "some runs failed", "Provisional"))


@pytest.mark.parametrize("options", [{"against": "ful"}, {"metrics": ["mapp"]}, {"datasets": ["wik"]}])
def test_a_mistyped_name_is_an_error(options):
    with pytest.raises(InputError, match="did you mean"):
        table(two_methods(), **options)


@pytest.mark.parametrize("packages", [r"\usepackage{booktabs,graphicx}", ""])
def test_the_table_compiles_in_an_ieee_paper(packages, tmp_path):
    if subprocess.run("kpsewhich IEEEtran.cls", shell=True, capture_output=True).returncode:
        pytest.skip("needs IEEEtran")
    odd = two_methods("a_b & 5%", views=("<x>", "$y"), metrics=("map", "median_rank"))
    add_method(odd, "метод #1 {é}|~", [0.1, "no", 0.2], dataset="a_b & 5%", cell={"notes": ["A reconstruction."]})
    fragments = {"narrow": table(two_methods(), form="latex", against="full"), "wide": table(odd, form="latex")}
    for name, text in fragments.items():
        (tmp_path / f"{name}.tex").write_text(text, encoding="utf-8")
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass[conference]{{IEEEtran}}{packages}\begin{{document}}Text."
        r"\begin{table}\caption{One}\centering\input{narrow}\end{table}"
        r"\begin{table*}\caption{Two}\centering\input{wide}\end{table*}\end{document}"
    )
    log = compiled(tmp_path / "paper.tex")
    assert not packages or "Overfull" not in log
    text = pdf_text(tmp_path / "paper.pdf")
    assert all(part in text for part in ("0.062", "метод", "#1", "A reconstruction.", "<x>"))
