"""The results of one study or several, for use from Python."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from xmsearch.core.errors import InputError, unknown
from xmsearch.reports import aggregate
from xmsearch.reports.boards import Board, boards
from xmsearch.reports.document import Tables
from xmsearch.reports.scores import plain_table
from xmsearch.study import ledger
from xmsearch.study.record import Cell, Record

if TYPE_CHECKING:
    import optuna


class Results:
    """Data frames of what the ledgers held when they were read. Each frame's last column names the ``study``."""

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
    def boards(self) -> list[Board]:
        return boards(self.studies)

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
    def failed_methods(self) -> list[tuple[str, str]]:
        """Each (data set, method) that has final runs, all of which failed."""
        return [
            (series.dataset, series.method)
            for board in self.boards
            for single in board.pairs or [board]
            for series in single.series.values()
            if series.runs and all(series.record.outcomes[run.fit].failure for run in series.runs)
        ]

    def table(self) -> Tables:
        """The headline scores of each data set. Print it."""
        return Tables(map(plain_table, self.boards))

    def optuna_study(
        self, dataset: str, method: str, split: str | None = None, storage: Any = None, *, study: str | None = None
    ) -> "optuna.Study":
        """The search on one split, by default the first. Its values are validation scores.

        ``storage`` is Optuna's, such as ``"sqlite:///searches.db"``. ``study`` is needed if several have the method.
        """
        from xmsearch.study.optuna_view import as_study

        record, cell = self._cell(dataset, method, study)
        searched = [name for name, space in cell.spaces.items() if space]
        if not searched:
            raise InputError(f"nothing was searched for {method!r} on {dataset!r}")
        split = searched[0] if split is None else split
        if split not in searched:
            raise InputError(unknown("split", split, searched))
        trials = [t for t in record.trials if (t.dataset, t.method, t.split) == (dataset, method, split)]
        name = "/".join([record.manifest.name, dataset, method, split])
        return as_study(trials, cell.spaces[split], name=name, objective=record.manifest.objective, storage=storage)

    def _cell(self, dataset: str, method: str, study: str | None) -> tuple[Record, Cell]:
        found = [(name, cell) for name, record in self.studies.items() for cell in record.manifest.cells]
        for kind, wanted in {"study": study, "dataset": dataset, "method": method}.items():
            names = [name if kind == "study" else getattr(cell, kind) for name, cell in found]
            if wanted is not None and wanted not in names:
                raise InputError(unknown(kind, wanted, names))
            found = [each for each, name in zip(found, names, strict=True) if wanted in (None, name)]
        if len(found) > 1:
            names = [name for name, _ in found]
            raise InputError(f"several studies have {method!r} on {dataset!r}; pass study= one of {names}")
        return self.studies[found[0][0]], found[0][1]

    def _frame(self, make: Callable[[Record], pd.DataFrame]) -> pd.DataFrame:
        frames = [make(record).assign(study=name) for name, record in self.studies.items()]
        return pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)

    def __repr__(self) -> str:
        states = ", ".join(f"{name} ({record.state})" for name, record in self.studies.items())
        return f"Results of {states}\n\n{self.table()}\n\nFrames: summary, results, trials, stability, failures"


def load_results(*folders: str | Path) -> Results:
    """Read studies from their folders, such as ``xmsearch-runs/wiki``, finished or not."""
    paths = list(dict.fromkeys(Path(folder).expanduser().resolve() for folder in folders))
    return Results([ledger.read(path) for path in paths], paths)
