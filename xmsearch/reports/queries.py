"""The test queries one by one, and the rows in each role of a split."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from xmsearch.core.dataset import SIDES, Dataset, Split, View, other
from xmsearch.core.errors import InputError
from xmsearch.fitting.outcome import Outcome
from xmsearch.reports.repeats import Series, has_fixed_test
from xmsearch.study.record import DatasetInfo, Run

if TYPE_CHECKING:
    from xmsearch.study.stored import Layout

NEEDS_RERUN = "xmsearch 0.1 recorded this study, and kept neither its splits nor its rankings. Run it again to get them"


@dataclass(frozen=True)
class Queries:
    """One final run's test queries in one direction."""

    series: Series
    run: Run
    outcome: Outcome
    side: str
    dataset: Dataset
    split: Split

    @property
    def direction(self) -> str:
        return self.dataset.direction(self.side)

    @property
    def view(self) -> View:
        return self.dataset.view(self.side)

    @property
    def gallery_view(self) -> View:
        return self.dataset.view(other(self.side))

    @property
    def rows(self) -> np.ndarray:
        return self.split.test.of(self.side)

    @property
    def gallery_rows(self) -> np.ndarray:
        return (self.split.gallery or self.split.test).of(other(self.side))

    @property
    def test_set(self) -> tuple[str, int, int]:
        """Equal between runs of comparable methods that have the same queries: the direction, repeat and split."""
        info = self.series.record.manifest.datasets[self.run.dataset]
        repeat = 0 if has_fixed_test(info) else self.run.repeat
        return self.direction, repeat, info.splits[self.run.repeat].index(self.run.split)

    @property
    def folder(self) -> Path:
        assert self.series.layouts.folder
        return self.series.layouts.folder

    def values(self, metric: str) -> np.ndarray:
        """Each query's score. NaN if it has nothing to find, or if the metric is not one of single queries."""
        found = self.outcome.detail.get(self.side, {}).get("per_query", {}).get(metric)
        return np.full(len(self.rows), np.nan) if found is None else np.asarray(found, float)

    def first_rows(self) -> np.ndarray | None:
        """The gallery row that each query ranks first."""
        places = self.outcome.detail.get(self.side, {}).get("first")
        return None if places is None or not len(places) else self.gallery_rows[np.asarray(places, int)]

    def relevant(self, place: int, gallery_rows: np.ndarray) -> np.ndarray:
        """Which of these rows the query at this place should find."""
        own = self.dataset.relevance(self.side)[self.rows[place]]
        theirs = self.dataset.relevance(other(self.side))[gallery_rows]
        return theirs[:, own.astype(bool)].any(axis=1) if theirs.ndim == 2 else theirs == own

    def score_blocks(self) -> Iterator[tuple[int, np.ndarray]]:
        """Queries × gallery scores in blocks of rows, each with the place of its first query."""
        from xmsearch.study import stored

        return stored.score_blocks(self.folder, self.series.record, self.run, self.side)

    def embeddings(self) -> tuple[np.ndarray, np.ndarray]:
        """Those of the queries and of the gallery."""
        from xmsearch.study import stored

        return stored.embeddings(self.folder, self.series.record, self.run, self.side)


def queries_of(series: Series) -> list[Queries]:
    """For each run that is in the mean, in each direction. Empty if the study did not keep its splits."""
    return [
        Queries(series, run, outcome, side, layout.dataset, layout.splits[run.split])
        for run, outcome in series.successes
        if (layout := series.layouts.of(run.dataset))
        for side in layout.dataset.queries
    ]


def ids_of(view: View, rows: np.ndarray) -> list[str]:
    """The user's name for each row's item or, where the files gave none, the item's number."""
    return list(map(str, (view.items if view.ids is None else view.ids)[rows].tolist()))


def labels_of(dataset: Dataset, view: View, rows: np.ndarray) -> list[str | None]:
    """Each row's class by name. Several classes are joined by commas."""
    if not dataset.labelled:
        return [None] * len(rows)
    if dataset.multilabel:
        return [", ".join(map(dataset.class_name, np.flatnonzero(row).tolist())) for row in view.labels[rows]]
    return list(map(dataset.class_name, view.labels[rows].tolist()))


def query_frame(series: Series) -> pd.DataFrame:
    """A line for each run, direction, metric and query that has a score."""
    parts = []
    for names, per_query in _named_queries(series) if queries_of(series) else _unnamed_queries(series):
        for metric in series.record.manifest.metrics:
            if metric in per_query:
                parts.append(pd.DataFrame(names | {"metric": metric, "value": np.asarray(per_query[metric], float)}))
    if not parts:
        return pd.DataFrame(columns=["repeat", "direction", "row", "id", "label", "metric", "value"])
    return pd.concat(parts).dropna(subset="value").reset_index(drop=True)


def _named_queries(series: Series) -> Iterator[tuple[dict[str, Any], dict[str, list[float]]]]:
    """For each run and direction, the columns that name the queries, and their scores by metric."""
    for queries in queries_of(series):
        names = {
            "repeat": queries.run.repeat,
            "direction": queries.direction,
            "row": queries.view.places_of(queries.rows),
            "id": ids_of(queries.view, queries.rows),
            "label": labels_of(queries.dataset, queries.view, queries.rows),
        }
        yield names, queries.outcome.detail[queries.side]["per_query"]


def _unnamed_queries(series: Series) -> Iterator[tuple[dict[str, Any], dict[str, list[float]]]]:
    """The same for a ledger of format 1, which has the scores alone."""
    if series.successes:
        warnings.warn(f"row, id and label are empty. {NEEDS_RERUN}.", stacklevel=4)
    for run, outcome in series.successes:
        directions = series.record.manifest.datasets[run.dataset].directions
        for side, detail in outcome.detail.items():
            names = {"repeat": run.repeat, "direction": directions[side], "row": None, "id": None, "label": None}
            yield names, detail["per_query"]


def role_frame(layout: "Layout | None", info: DatasetInfo, repeat: int) -> pd.DataFrame:
    """A line for each row in each of its roles. A repeat of several splits gets a column that names them."""
    if layout is None:
        raise InputError(NEEDS_RERUN)
    check_repeat(repeat, info)
    parts = []
    for name in info.splits[repeat]:
        for side in SIDES:
            view = layout.dataset.view(side)
            for role, rows in _roles(layout.splits[name], side).items():
                columns = {"view": view.name, "row": view.places_of(rows), "id": ids_of(view, rows)}
                parts.append(pd.DataFrame(columns).assign(role=role, split=name))
    frame = pd.concat([part for part in parts if len(part)], ignore_index=True)
    return frame if len(info.splits[repeat]) > 1 else frame.drop(columns="split")


def check_repeat(repeat: int, info: DatasetInfo) -> None:
    if not isinstance(repeat, int | np.integer) or not 0 <= repeat < len(info.splits):
        raise InputError(f"the repeats of {info.name!r} are numbered 0 to {len(info.splits) - 1}, not {repeat!r}")


def _roles(split: Split, side: str) -> dict[str, np.ndarray]:
    roles = {"train": split.train.of(side)}
    if split.validation:
        roles["validation"] = split.validation.of(side)
        roles["train"] = np.setdiff1d(roles["train"], roles["validation"])
    roles["test"] = split.test.of(side)
    if split.gallery:
        roles["gallery"] = split.gallery.of(side)
    return roles
