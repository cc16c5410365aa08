"""Long names and other scripts: in figures, in LaTeX, on a phone and on paper."""

import warnings

import pytest

from tests.reports.reading import compiled, pdf_text
from tests.reports.records import dataset, full
from xmsearch.reports.document import Column, Figure, Line, Panel, Table
from xmsearch.reports.formats import figures, fonts
from xmsearch.reports.formats.labels import LETTER, all_fitted
from xmsearch.reports.results import Results
from xmsearch.reports.write import write
from xmsearch.study.record import Published

WORDS = ["方法", "방법", "हिन्दी", "метод"]
LONG = ["a_very_long_name_" * 3 + part + "_and_a_long_end" * 3 for part in ("one", "two")]


def needs_fonts(text):
    if fonts.families(text)[1]:
        pytest.skip("needs fonts for Chinese, Korean and Hindi, such as fonts-wqy-microhei and fonts-lohit-deva")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    published = Published("Table 1", "数据", "f", "map", {LONG[0]: {"average": 0.3}, WORDS[3]: {"average": 0.2}})
    info = dataset("数据", views=("images_from_the_left_camera", "captions_in_german"), features="f")
    study = full([*LONG, *WORDS], infos=[info], metrics=("map", "rank1", "rank5"), published=[published], n_trials=2)
    study.manifest.text = "name: " + "x" * 300 + "END"
    folder = tmp_path_factory.mktemp("names")
    write(Results([study]), folder)
    return folder


@pytest.mark.parametrize("word", WORDS)
def test_a_figure_has_a_glyph_for_each_letter(word, monkeypatch):
    needs_fonts(word)
    monkeypatch.setattr(warnings, "filterwarnings", lambda *_, **__: None)
    with warnings.catch_warnings(action="error"):
        drawn = figures.draw(Figure("f", "", [Panel(word, "x", "y", [Line(word, [0, 1], [0, 1])])]))
    assert drawn["pdf"].startswith(b"%PDF")


@pytest.mark.parametrize("letters", [4, 12, 40])
@pytest.mark.parametrize(
    "names", [LONG, [*LONG, LONG[0].replace("very", "vary")], ["方法" * 20 + n + "方" * 30 for n in "一二"]]
)
def test_long_names_do_not_shorten_alike(names, letters):
    short = all_fitted(names, (letters + 0.5) * LETTER)
    assert len(set(short)) == len(names)
    assert max(map(len, short)) <= max(letters, 6)


def test_the_terminals_columns_line_up_after_wide_letters():
    lines = str(Table("", [Column("a"), Column("b")], [["方法", "1"], ["abcde", "2"]])).splitlines()
    assert lines[-2:] == ["方法   1", "abcde  2"]


@pytest.mark.slow
def test_latex_spells_every_script(folder):
    needs_fonts("".join(WORDS))
    assert "U+" not in (folder / "report.tex").read_text(encoding="utf-8")
    assert "Overfull" not in compiled(folder / "report.tex")
    assert all(word in pdf_text(folder / "report.pdf") for word in WORDS)


@pytest.mark.browser
def test_scores_stay_on_a_phones_screen_beside_a_long_name(folder, browser):
    with browser.new_context(viewport={"width": 375, "height": 700}) as context:
        page = context.new_page()
        page.goto((folder / "report.html").as_uri())
        score = page.locator("tbody td").nth(1).bounding_box()
        assert score["x"] + score["width"] <= 375
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


@pytest.mark.browser
def test_printing_on_a4_cuts_nothing(folder, browser):
    with browser.new_context(viewport={"width": 700, "height": 1000}) as context:  # A4 within its margins
        page = context.new_page()
        page.goto((folder / "report.html").as_uri())
        page.emulate_media(media="print")
        ends = "all => all.map(each => each.getBoundingClientRect().left + each.scrollWidth)"
        assert max(page.locator("table, pre").evaluate_all(ends)) <= 701
        page.pdf(path=folder / "printed.pdf", format="A4")
    assert "END" in pdf_text(folder / "printed.pdf")
