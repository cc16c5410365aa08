import csv
import re
import shutil

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from PIL import Image

from tests.reports.reading import compiled, pdf_text
from tests.reports.records import add_cell, add_method, add_sweep, dataset, full, record
from xmsearch.reports.document import Column, Section, Table
from xmsearch.reports.formats import figures, latex, markdown
from xmsearch.reports.results import Results
from xmsearch.reports.write import write
from xmsearch.study.record import Published

NAMES = ["=1+1", "_a_ & 5% <b>x</b>", r"$\frac$ | {y} #~^", "[é]*χ*`中`--"]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A report with every kind of figure, in which every name that a user can choose looks like markup."""
    name, folder = "../<i>$w$_%", tmp_path_factory.mktemp("report")
    published = Published(NAMES[1], name, NAMES[2], "map", {NAMES[0]: {"average": 0.3}})
    info = dataset(name, views=("@x", "$y"), notes=[NAMES[2]], features=NAMES[2])
    study = full(NAMES, infos=[info], name="</title><b>&", parameter="$p_", published=[published])
    study.manifest.text = "```\n</pre><script>alert(1)</script> \\end{document} %\n\n\tkey: 'v'"
    add_method(study, "broken", ["<img src=x> \\input{x}\n=2"] * 3, dataset=name, cell={"citation": NAMES[1]})
    add_sweep(study, NAMES[0], "kernel", ["$\\bad{$", "-x", -1], [0.3, "failed", 0.2], dataset=name)
    add_sweep(study, NAMES[0], "$a$,b_", [[1, "$"], [1, "%"], [2, "$"], [2, "%"]], [0.3, "no", 0.2, 0.1], dataset=name)
    return folder, write(Results([study]), folder)


def plain(*, sweeps=True):
    study = record(dataset())
    add_method(study, "a", [0.1, 1 / 3, 0.7], detail={})
    if sweeps:
        add_sweep(study, "a", "gamma", [-1, 1], [0.3, 0.4])
    return study


def test_every_file_is_listed_and_safely_named(awkward):
    folder, paths = awkward
    assert set(paths) == {path for path in folder.rglob("*.*") if path.name != ".xmsearch-report.json"}
    assert all(re.fullmatch(r"(figures/)?[a-z0-9_-]+\.[a-z]+", path.relative_to(folder).as_posix()) for path in paths)
    kinds = {path.stem.split("-")[0] for path in folder.glob("figures/*.pdf")}
    assert kinds == {"stability", "grid", "convergence", "search", "retrieval", "time"}
    assert {Image.open(path).width for path in folder.glob("figures/*.png")} == {700, 1432}
    assert not any(b"Type3" in path.read_bytes() for path in folder.glob("figures/*.pdf"))


def test_csv_text_cannot_run_as_a_formula_and_numbers_are_left_alone(awkward):
    def cells(name):
        with (awkward[0] / f"{name}.csv").open(encoding="utf-8", newline="") as file:
            return {cell for row in csv.reader(file) for cell in row}

    for name in ("results", "summary", "trials", "stability"):
        assert {"'=1+1", *NAMES[1:]} <= cells(name)
        assert {cell for cell in cells(name) if cell.startswith(("=", "+", "-", "@"))} <= {"-1"}
    assert {"-1", "'-x", "'@x_to_$y"} <= cells("stability")


def test_csv_scores_keep_full_precision(tmp_path):
    results = Results([plain(sweeps=False)])
    write(results, tmp_path)
    for name in ("results", "summary"):
        read = pd.read_csv(tmp_path / f"{name}.csv")
        pd.testing.assert_frame_equal(read, getattr(results, name), rtol=1e-14, atol=0)


def parsed(text):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    return tokens, [child for token in tokens for child in token.children or []]


def test_names_stay_text_in_markdown(awkward):
    tokens, inline = parsed((awkward[0] / "report.md").read_text(encoding="utf-8"))
    assert set(NAMES) <= {token.content for token in inline if token.type == "text"}
    assert {token.content for token in inline if token.type == "html_inline"} == {"<sup>", "</sup>"}
    assert not {"em_open", "code_inline", "link_open", "html_block"} & {token.type for token in tokens + inline}
    assert all((awkward[0] / token.attrs["src"]).is_file() for token in inline if token.type == "image")


@pytest.mark.parametrize("text", ["- a", "1. a", "+ a", "---", "# a", "> a", "a_b __c__", "![a](b)", "&amp;", "a\\"])
def test_a_paragraph_stays_a_paragraph_in_markdown(text):
    tokens, inline = parsed(markdown.escape(text))
    assert (tokens[0].type, [token.content for token in inline]) == ("paragraph_open", [text])


def test_the_latex_compiles_and_names_stay_text(awkward, tmp_path):
    shutil.copytree(awkward[0], tmp_path, dirs_exist_ok=True)
    compiled(tmp_path / "report.tex")
    assert all(name in pdf_text(tmp_path / "report.pdf") for name in [*NAMES[:3], "\\end{document} %"])


@pytest.mark.slow
def test_a_long_table_of_any_letters_compiles(tmp_path):
    rows = [[chr(code), "[*(" + chr(code) * 2 + " word" * 40 * (code % 50 == 0)] for code in range(0x400)]
    table = Table("all", [Column("(a)", "group"), Column("b", prose=True)], [["(first)", ""], *rows])
    (tmp_path / "report.tex").write_text(latex.render(Section("t", [table])), encoding="utf-8")
    compiled(tmp_path / "report.tex")


@pytest.mark.browser
def test_the_page_opens_with_no_error_and_no_request(awkward, browser, tmp_path):
    alone = tmp_path / "report.html"
    shutil.copy(awkward[0] / "report.html", alone)
    events = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(str(error)))
        page.on("request", lambda request: events.append(request.url))
        page.goto(alone.as_uri())
        assert page.inner_text("h1") == "</title><b>&"
        assert set(NAMES) <= set(page.locator("td").all_text_contents())
        assert page.locator("b, i, script").count() == 0
        assert page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth > 0)") == [True] * 6
        page.click("text=the study file")
        assert "</pre><script>" in page.inner_text("pre")
    assert [event for event in events if not event.startswith("data:")] == [alone.as_uri()]


def test_only_changed_or_missing_figures_are_drawn_and_only_our_stale_ones_removed(tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(figures, "draw", lambda figure: drawn.append(figure.name) or {"png": b"", "pdf": b""})
    study, ours, theirs = plain(), tmp_path / "figures/stability-wiki.pdf", tmp_path / "figures/mine.pdf"
    write(Results([study]), tmp_path)
    write(Results([plain()]), tmp_path)
    assert drawn == ["stability-wiki"]
    ours.rename(theirs)
    write(Results([study]), tmp_path)
    add_sweep(study, "a", "eta", [1, 2], [0.3, 0.4])
    write(Results([study]), tmp_path)
    assert drawn == ["stability-wiki"] * 3
    write(Results([plain(sweeps=False)]), tmp_path)
    assert list(tmp_path.glob("figures/*.p*")) == [theirs]


def test_a_study_that_has_only_just_started_has_a_report(tmp_path):
    study = record(dataset(), state="running")
    add_cell(study, "a", sweeps={"gamma": [1, 2]})
    write(Results([study]), tmp_path)
    assert "is still running" in (tmp_path / "report.md").read_text(encoding="utf-8")
    assert pd.read_csv(tmp_path / "summary.csv").n.tolist() == [0, 0, 0]


def test_the_users_matplotlib_settings_neither_count_nor_change(tmp_path):
    import matplotlib

    write(Results([plain()]), tmp_path / "usual")
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        write(Results([plain()]), tmp_path / "odd")
        assert matplotlib.rcParams["font.size"] == 30
    for name in ("report.html", "figures/stability-wiki.pdf"):
        assert (tmp_path / "usual" / name).read_bytes() == (tmp_path / "odd" / name).read_bytes()
