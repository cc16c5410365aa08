from tests.reports.reading import of_kind, sections, texts
from tests.reports.records import add_method, dataset, record
from xmsearch.cli.display import print_results
from xmsearch.reports.document import Alert, Figure, Listing
from xmsearch.reports.results import Results
from xmsearch.study.record import Published


def test_a_mean_that_lacks_runs_is_marked_wherever_it_is_shown():
    published = Published("Table 1", "wiki", "f", "map", {"flaky": {"average": 0.2}})
    study = record(dataset(repeats=5, features="f"), published=[published])
    add_method(study, "flaky", [0.2, "no", "no", "no", 0.4])
    add_method(study, "sound", [0.1] * 5)
    found = sections(study)
    assert texts(found["Time against quality"].blocks[0])[0][1] == "0.300 ± 0.141 (3 failed)"
    assert texts(found["Published results"].blocks[0])[0][-2:] == ["0.300 ± 0.141 (3 failed)", "+0.100 (3 failed)"]
    for title in ("Time against quality", "Precision–recall and CMC"):
        (figure,) = of_kind(found[title], Figure)
        assert [line.label for line in figure.panels[0].lines] == ["flaky (3 failed)", "sound"]


def test_messages_that_differ_in_their_numbers_are_one_cause():
    study = record(dataset(repeats=18))
    messages = [f"ValueError: gamma={0.37**n:.3g} at 0x7f{n}a, shape {(n,) * (2 + n % 2)}" for n in range(17)]
    add_method(study, "a", [*messages, "KeyError: 'x'"])
    rows = texts(sections(study)["Failures"].blocks[0])
    assert [row[3:] for row in rows] == [["17", f"{messages[0]} (and 16 with other numbers)"], ["1", "KeyError: 'x'"]]


def test_the_terminal_says_how_many_causes_it_leaves_out(capsys):
    study = record(dataset(repeats=25))
    add_method(study, "a", [f"no {letter}" for letter in "abcdefghijklmnopqrstuvwxy"])
    print_results(Results([study]))
    printed = capsys.readouterr().out
    assert printed.count(" final ") == 20
    assert "and 5 more causes, of 25 in all" in printed


def test_what_a_failed_fit_printed_is_shown():
    study = record(dataset())
    add_method(study, "a", ["diverged"] * 3)
    study.outcomes[study.runs[0].fit].output = "x" * 10_000 + "epoch 7: loss nan"
    (listing,) = of_kind(sections(study)["Failures"], Listing)
    assert listing.text.endswith("epoch 7: loss nan")
    assert len(listing.text) == 2000


def test_warnings_about_the_data_show_in_the_report_the_terminal_and_a_notebook(capsys):
    study = record(dataset(warnings=["12 test rows are also training rows."]))
    add_method(study, "<b>a", [0.5] * 3)
    results, wanted = Results([study]), "wiki: 12 test rows are also training rows."
    print_results(results)
    assert f"warning: {wanted}" in capsys.readouterr().err
    assert Alert(wanted) in sections(study)["Test scores"].blocks
    assert wanted in results._repr_html_()
    for shown in (results._repr_html_(), results.table()._repr_html_()):
        assert "<td>&lt;b&gt;a</td><td>0.500 ± 0.000</td>" in shown
