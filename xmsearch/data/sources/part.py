"""Reads one part of the user's files: its views, with the item, labels, group and role of each row."""

from dataclasses import dataclass, replace

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.core.media import Media
from xmsearch.data.readers.library import Library
from xmsearch.data.sources.blocks import Block, features_of
from xmsearch.data.sources.collection import RawView
from xmsearch.data.sources.columns import is_counter
from xmsearch.data.sources.entries import Entries, Entry, open_entries
from xmsearch.data.sources.given import roles_from_lists, roles_from_words
from xmsearch.data.sources.ids import refuse_other_order
from xmsearch.data.sources.joining import Join
from xmsearch.data.sources.leaks import refuse_leak
from xmsearch.data.sources.names import has_class_names, labels_of, names_of
from xmsearch.data.sources.orientation import orient
from xmsearch.data.spec import DatasetSpec, PartSpec

_IF_THEY_DIFFER = {
    "labels": "if its rows are not one item, give the id as `groups:`, or say `paired: false`",
    "groups": "if its rows are not one item, say `paired: false`",
    "roles": "a split gives all the rows of an item one role",
}


@dataclass(frozen=True)
class Part:
    views: dict[str, RawView]
    paired: bool
    ids: np.ndarray | None
    """Each item's id, where the study names them."""
    headers: dict[str, list[str] | int]
    """The names, or else the number, of each view's features and of the label columns."""
    unnamed_classes: dict[str, int]
    """The width of each matrix of labels that has no headings, by its origin."""

    @property
    def n_items(self) -> int:
        return max(int(view.items.max()) + 1 for view in self.views.values())

    def feature_names(self, view: str) -> tuple[str, ...]:
        """Empty unless every feature has a name of its own."""
        header = self.headers[f"view {view!r}"]
        if isinstance(header, list) and _are_words(header) and len(set(header)) == len(header):
            return tuple(header)
        return ()


def read_part(spec: DatasetSpec, part: PartSpec, library: Library, notes: list[str]) -> Part:
    entries = open_entries(spec, part, library, notes)
    blocks = {view: _features(view, notes) for view in entries.views}
    values = {entry: _values(entry, spec, notes) for entry in entries.annotations}
    _name_items(entries, values)
    join = Join(entries, paired=_is_paired(spec, entries, values, notes), notes=notes)
    ids = join.ids
    of_item = {
        holds: _by_item(join, {entry: values[entry] for entry in tables}, may_lack=spec.skip_unlabelled)
        for holds in _IF_THEY_DIFFER
        if (tables := entries.holding(holds))
    }
    if "roles" in of_item:
        of_item["roles"] = roles_from_words(entries.holding("roles")[0].origin, of_item["roles"])
    elif spec.split and spec.split.given:
        of_item["roles"] = roles_from_lists(spec.split, spec.id, library, join, notes)
    views = {}
    for entry, block in blocks.items():
        items = join.items[entry]
        known = {holds: each[items] for holds, each in of_item.items()}
        shown_ids = _telling_ids(entry, entries, join) if ids is None else ids[items]
        views[entry.views[0]] = replace(RawView.in_order(block.features, **known), items=items, ids=shown_ids)
        notes += refuse_leak(block, known.get("labels"))
    return Part(views, join.paired, ids, _headers(blocks, entries), _unnamed_classes(entries))


def _features(view: Entry, notes: list[str]) -> Block:
    block = features_of(view.table, view.spec, view.picked, taken=view.taken, notes=notes)
    view.found_ids = block.ids
    return block


def _values(entry: Entry, spec: DatasetSpec, notes: list[str]) -> np.ndarray:
    """A name for each row of a table that is no view. Labels may be sets of names."""
    table, chosen = entry.table, entry.value_columns()
    notes.extend(table.notes)
    if entry.holds == "labels":
        values = labels_of(table, chosen, entry.spec.label_separator)
    elif len(chosen) == 1:
        values = names_of(table, chosen[0], entry.holds)
    else:
        raise InputError(f"{entry.origin} has {len(chosen)} columns where one is needed; pick it with `columns:`")
    missing = [row for row, value in enumerate(values.tolist()) if not value]
    if missing and not (entry.holds == "labels" and spec.skip_unlabelled):
        advice = "; `skip_unlabelled: true` leaves them out" if entry.holds == "labels" else ""
        raise InputError(
            f"{entry.spec.file} has {len(missing)} empty value(s), first at {table.where(missing[0])}{advice}"
        )
    return values


def _name_items(entries: Entries, values: dict[Entry, np.ndarray]) -> None:
    """What ``items:`` gives, row by row, serves as a view's ids."""
    for entry in entries.holding("items"):
        served = [view for view in entries.views if view.views[0] in entry.views]
        for view in served:
            if len(view) != len(entry):
                raise InputError(
                    f"items: {entry.origin} has {len(entry)} ids but {view.origin} has {len(view)} samples; "
                    "give the ids of each view, as in `items: {image: a.txt, text: b.txt}`"
                )
        _check_order([entry, *served])
        for view in served:
            view.named_ids = values[entry]


def _check_order(tables: list[Entry]) -> None:
    first, *others = tables
    for other in others:
        if other.source != first.source:
            refuse_other_order(other.origin, other.every_id, first.origin, first.every_id)


def _is_paired(spec: DatasetSpec, entries: Entries, values: dict[Entry, np.ndarray], notes: list[str]) -> bool:
    """Views with labels of their own are pairs if they have ids, or if the labels agree row by row."""
    if spec.paired is not None:
        return spec.paired
    named = all(view.named_ids is not None for view in entries.views)
    if named or entries.holding("items") or not entries.labelled_apart:
        return True
    first, *others = entries.holding("labels")
    if all(np.array_equal(values[first], values[other]) for other in others):
        tables = [entry.table for entry in (*entries.views, first, *others)]
        orient(tables, [True] * len(tables), len(entries.views), notes)  # refuses empty lines that shift the rows
        notes.append("The views' labels agree row by row, so rows are taken as pairs (see `paired:`).")
        return True
    if len(set(map(len, entries.views))) == 1:
        _check_order(entries.views)
        notes.append("The views' labels differ row by row, so the views are taken as unpaired.")
    return False


def _by_item(join: Join, tables: dict[Entry, np.ndarray], *, may_lack: bool) -> np.ndarray:
    """The one value that these tables give for each item."""
    holds, origin = next(iter(tables)).holds, " and ".join(dict.fromkeys(entry.origin for entry in tables))
    several = any(values.dtype == object for values in tables.values())
    items = np.concatenate([join.items_of(entry) for entry in tables])
    values = np.concatenate([_as_sets(values) if several else values for values in tables.values()])
    items, values = items[items >= 0], values[items >= 0]
    result = np.full(len(join), frozenset() if several else "", dtype=values.dtype)
    stated = np.array([bool(value) for value in values.tolist()], dtype=bool)
    result[items[stated]] = values[stated]
    if (differ := stated & (result[items] != values)).any():
        name = _item_name(join, items[differ.argmax()])
        raise InputError(f"{name} has different {holds} in {origin}; {_IF_THEY_DIFFER[holds]}")
    lacking = np.setdiff1d(np.arange(len(join)), items)
    if len(lacking) and not (may_lack and holds == "labels"):
        advice = "; `skip_unlabelled: true` leaves them out" if holds == "labels" else ""
        raise InputError(f"{origin} lacks {len(lacking)} id(s), such as that of {_item_name(join, lacking[0])}{advice}")
    return result


def _as_sets(labels: np.ndarray) -> np.ndarray:
    if labels.dtype == object:
        return labels
    return np.fromiter((frozenset([name] if name else []) for name in labels.tolist()), object, len(labels))


def _item_name(join: Join, item: int) -> str:
    ids = join.ids
    return f"pair {item + 1}" if ids is None else f"item {str(ids[item])!r}"


def _telling_ids(view: Entry, entries: Entries, join: Join) -> np.ndarray | None:
    """Ids to show for rows that are matched by position: a view's own, or else those of its partner."""
    candidates = [view, *entries.views] if join.paired else [view]
    return next((ids for entry in candidates for ids in entry.every_id[:1] if not is_counter(ids)), None)


def _headers(blocks: dict[Entry, Block], entries: Entries) -> dict[str, list[str] | int]:
    headers: dict[str, list[str] | int] = {}
    for view, block in blocks.items():
        width = 0 if isinstance(block.features, Media) else block.features.shape[1]
        headers[f"view {view.views[0]!r}"] = block.names if block.names and all(block.names) else width
    for entry in entries.holding("labels"):
        # Named indicator columns are matched by name; unnamed ones only by their place.
        chosen = entry.value_columns()
        if not _are_words([entry.table.name(column) or "" for column in chosen]):
            headers["the labels"] = len(chosen)
    return headers


def _are_words(headings: list[str]) -> bool:
    """None is missing, and they are not all just numbers."""
    return all(headings) and not all(map(str.isdigit, headings))


def _unnamed_classes(entries: Entries) -> dict[str, int]:
    columns = {entry: entry.value_columns() for entry in entries.holding("labels")}
    matrices = {entry: chosen for entry, chosen in columns.items() if len(chosen) > 1}
    return {entry.origin: len(chosen) for entry, chosen in matrices.items() if not has_class_names(entry.table, chosen)}
