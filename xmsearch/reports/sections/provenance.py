"""What it takes to run a study again, and whom to cite."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

from xmsearch.reports import wording
from xmsearch.reports.document import Block, Column, Listing, Section, Table
from xmsearch.reports.repeats import has_fixed_test
from xmsearch.study.record import DatasetInfo, Record


def blocks(name: str, record: Record) -> Iterator[Block]:
    manifest, outcomes = record.manifest, record.outcomes.values()
    last = max((outcome.finished for outcome in outcomes), default=0)
    work = wording.seconds(sum(outcome.total_seconds for outcome in outcomes))
    facts = {
        "state": record.state,
        "seed": str(manifest.seed),
        "repeats": str(manifest.repeats),
        "search": ", ".join(
            f"{key} {wording.setting(value)}"
            for key, value in (manifest.search | {"objective": manifest.objective}).items()
        ),
        "fits": f"{len(outcomes):,}, which took {work} in all",
        "last fit ended": f"{datetime.fromtimestamp(last, UTC):%Y-%m-%d %H:%M} UTC" if last else wording.MISSING,
        "versions": ", ".join(f"{package} {version}" for package, version in manifest.versions.items()),
    }
    yield Table(f"{name}: the study", [Column("item"), Column("value", prose=True)], list(facts.items()))
    titles = ["data set", "train", "test", "classes", "test rows", "features", "data hash", "test hash"]
    columns = [Column(title, prose=title == "features") for title in titles]
    yield Table(f"{name}: the data", columns, list(map(_data, manifest.datasets.values())))
    cited: dict[str, dict[str, None]] = defaultdict(dict)
    for cell in manifest.cells:
        cited[cell.citation][cell.method] = None
    if rows := [[", ".join(methods), citation] for citation, methods in cited.items() if citation]:
        yield Table(f"{name}: whom to cite", [Column("method", prose=True), Column("source", prose=True)], rows)
    yield Section(f"{name}: the study file", [Listing(manifest.text)], folded=True)


def _data(info: DatasetInfo) -> list[str]:
    sizes = (f"{n:,}" for n in (info.n_train, info.n_test, info.n_classes))
    kind = "fixed" if has_fixed_test(info) else "redrawn" if len(info.splits) > 1 else "drawn once"
    return [info.name, *sizes, kind, info.features or wording.MISSING, info.digest[:10], info.test_digest[:10]]
