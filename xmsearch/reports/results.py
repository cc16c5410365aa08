"""The results of one study or several, for use from Python."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from xmsearch.core.errors import InputError, unknown
from xmsearch.reports import aggregate, wording
from xmsearch.reports.document import Table
from xmsearch.reports.layouts import Layouts
from xmsearch.reports.leaderboards import Leaderboard, leaderboards
from xmsearch.reports.queries import query_frame, role_frame
from xmsearch.reports.repeats import Series, all_series
from xmsearch.reports.sections.scores import plain_table
from xmsearch.study import ledger
from xmsearch.study.record import Record

if TYPE_CHECKING:
    import optuna


class Tables(list[Table]):
    """Several tables, which print as aligned text and show as tables in a notebook."""

    def __str__(self) -> str:
        return "\n\n".join(map(str, self))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from xmsearch.reports.formats.page import fragment

        return fragment(self)


class Results:
    """What the ledgers held when they were read. ``xmsearch.run`` and ``xmsearch.load_results`` give one.

    ``summary``, ``results``, ``trials``, ``stability`` and ``failures`` are data frames whose last column names the
    ``study``. ``queries`` and ``rows`` give frames of single queries and of a split, ``table`` the headline scores, and
    ``optuna_study`` a search. In a notebook, the object itself shows as the report's first tables.

    >>> import tempfile, xmsearch
    >>> study = {"name": "demo", "repeats": 1, "methods": {"cca": {"search": {}}}}
    >>> study["datasets"] = {"digits": {"source": "mfeat", "views": ["fou", "kar"]}}
    >>> with tempfile.TemporaryDirectory() as out:
    ...     results = xmsearch.run(study, out=out, workers=0)
    ...     queries = results.queries("digits", "cca")
    >>> reported = results.summary.set_index("direction").loc["average", "mean"]
    >>> bool(abs(queries.value.mean() - reported) < 1e-6)
    True
    """

    def __init__(self, records: Sequence[Record], folders: Sequence[Path] = ()) -> None:
        if not records:
            raise InputError("name at least one study's folder")
        self.records = list(records)
        self.folders = list(folders)
        self.warnings: list[str] = []
        """What went wrong beside the scores in the run that made these, such as MLflow being out of reach."""

    @property
    def folder(self) -> Path:
        """The first study's."""
        return self.folders[0]

    @cached_property
    def studies(self) -> dict[str, Record]:
        """By name. Studies of the same name are numbered."""
        names = Counter(record.manifest.name for record in self.records)
        return {
            name if names[name := record.manifest.name] == 1 else f"{name} #{number}": record
            for number, record in enumerate(self.records, start=1)
        }

    @cached_property
    def series(self) -> dict[str, list[Series]]:
        """By study, what each method did on each data set and family."""
        folders: Sequence[Path | None] = self.folders or [None] * len(self.records)
        return {
            name: all_series(record, Layouts(folder))
            for (name, record), folder in zip(self.studies.items(), folders, strict=True)
        }

    @cached_property
    def leaderboards(self) -> list[Leaderboard]:
        return leaderboards(self.series)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Test mean ± std."""
        return self._frame(aggregate.summary)

    @cached_property
    def results(self) -> pd.DataFrame:
        """The test scores of each final run."""
        return self._frame(aggregate.results)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """The validation score of each trial."""
        return self._frame(aggregate.trials)

    @cached_property
    def stability(self) -> pd.DataFrame:
        """Test mean ± std at each setting of each sweep."""
        return self._frame(aggregate.stability)

    @cached_property
    def failures(self) -> pd.DataFrame:
        return self._frame(aggregate.failures)

    @property
    def data_warnings(self) -> list[str]:
        """What may flatter the scores, such as test rows that are also training rows."""
        found: dict[str, dict[str, None]] = {}
        for record in self.records:
            for info in record.manifest.datasets.values():
                for warning in info.warnings:
                    found.setdefault(warning, {})[info.name] = None
        return [f"{wording.listed(list(names), 3)}: {warning}" for warning, names in found.items()]

    @property
    def failed_methods(self) -> list[tuple[str, str]]:
        """Each (data set, method) that has final runs, all of which failed."""
        return [
            (series.dataset, series.method)
            for board in self.leaderboards
            for single in board.pairs or [board]
            for series in single.series.values()
            if series.runs and all(series.record.outcomes[run.fit].failure for run in series.runs)
        ]

    def table(self) -> Tables:
        """The headline scores of each data set. Print it."""
        return Tables(map(plain_table, self.leaderboards))

    def queries(self, dataset: str, method: str, *, study: str | None = None) -> pd.DataFrame:
        """Each test query's scores: ``repeat, direction, row, id, label, metric, value``.

        A run's score is the mean of its queries' values, or for ``median_rank`` their median. A query with nothing to
        find is left out. ``study`` is needed if several have the method.
        """
        return query_frame(self.find(dataset, method, study))

    def rows(self, dataset: str, repeat: int = 0, *, study: str | None = None) -> pd.DataFrame:
        """A repeat's split: ``view, row, id, role``. A row with two roles, as under ``gallery: train``, comes twice."""
        series = self.find(dataset, None, study)
        frames = [role_frame(series.layouts.of(info.name), info, repeat) for info in series.infos]
        return pd.concat(frames).drop_duplicates(ignore_index=True)

    def optuna_study(
        self, dataset: str, method: str, split: str | None = None, storage: Any = None, *, study: str | None = None
    ) -> "optuna.Study":
        """The search on one split, by default the first. Its values are validation scores.

        ``storage`` is Optuna's, such as ``"sqlite:///searches.db"``. ``study`` is needed if several have the method.
        """
        from xmsearch.study.optuna_view import as_study

        series = self.find(dataset, method, study)
        record, cell = series.record, series.cells[0]
        if series.is_family:
            raise InputError(unknown("dataset", dataset, [each.dataset for each in series.cells]))
        searched = [name for name, space in cell.spaces.items() if space]
        if not searched:
            raise InputError(f"nothing was searched for {method!r} on {dataset!r}")
        split = searched[0] if split is None else split
        if split not in searched:
            raise InputError(unknown("split", split, searched))
        trials = [t for t in record.trials if (t.dataset, t.method, t.split) == (dataset, method, split)]
        name = "/".join([record.manifest.name, dataset, method, split])
        objective = record.manifest.objective
        minimize = series.sign(objective) < 0
        return as_study(trials, cell.spaces[split], name=name, objective=objective, storage=storage, minimize=minimize)

    def find(self, dataset: str, method: str | None, study: str | None = None) -> Series:
        """What a method, or with ``None`` the first, did on a data set or a family."""
        found = [(name, series) for name, every in self.series.items() for series in every]
        for kind, wanted in {"study": study, "dataset": dataset, "method": method}.items():
            names = [name if kind == "study" else getattr(series, kind) for name, series in found]
            if wanted is not None and wanted not in names:
                raise InputError(unknown(kind, wanted, names))
            found = [each for each, name in zip(found, names, strict=True) if wanted in (None, name)]
        studies = list(dict.fromkeys(name for name, _ in found))
        if len(studies) > 1:
            what = repr(dataset) if method is None else f"{method!r} on {dataset!r}"
            raise InputError(f"several studies have {what}; pass study= one of {studies}")
        return found[0][1]

    def _frame(self, make: Callable[[Record], pd.DataFrame]) -> pd.DataFrame:
        frames = [make(record).assign(study=name) for name, record in self.studies.items()]
        return pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)

    def __repr__(self) -> str:
        states = ", ".join(f"{name} ({record.state})" for name, record in self.studies.items())
        return f"Results of {states}\n\n{self.table()}\n\nFrames: summary, results, trials, stability, failures"

    def _repr_html_(self) -> str:
        from xmsearch.reports.formats.page import fragment
        from xmsearch.reports.report import overview

        return fragment(overview(self))


def load_results(*folders: str | Path) -> Results:
    """Read studies from their folders, such as ``xmsearch-runs/wiki``, finished or not."""
    paths = list(dict.fromkeys(Path(folder).expanduser().resolve() for folder in folders))
    return Results([ledger.read(path) for path in paths], paths)
